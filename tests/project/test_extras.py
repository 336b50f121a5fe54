import re
import sys
import tomllib
from pathlib import Path

import pytest

from tests.faults.processes import with_corpus

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
SWEEP = "experiment states --values 3 --data-sets 1 --methods borda -o sweep"
USES = [
    ("report", "jinja2", "report bottleneck.dau"),
    ("report", "pygraphviz", "report bottleneck.dau"),
    ("lsp", "pygls", "lsp"),
    ("storm", "stormpy", "check prism.dau"),
    ("forest", "sklearn", "belief predict door.dau --method forest"),
    ("cluster", "distributed", f"{SWEEP} --scheduler unused"),
    ("plot", "matplotlib", SWEEP),
]


@pytest.mark.parametrize(("extra", "module", "command"), USES)
def test_a_missing_extra_comes_with_its_install_command(cli, tmp_path, monkeypatch, extra, module, command):
    monkeypatch.chdir(with_corpus(tmp_path / "files"))
    monkeypatch.setitem(sys.modules, module, None)
    ran = cli(*command.split())
    assert ran.code == (0 if extra == "plot" else 2)  # a sweep's tables are worth having without their plot
    assert f'pip install ".[{extra}]"' in ran.err
    assert all(f'"{package}"' in ran.err for package in EXTRAS[extra])


def test_all_is_every_extra():
    assert set(re.findall(r"\w+", EXTRAS["all"][0])[1:]) == set(EXTRAS) - {"all", "test", "lint", "dev"}
    assert set(EXTRAS) - {"all", "test", "lint", "dev"} == {extra for extra, _, _ in USES}
