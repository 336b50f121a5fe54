"""Programs and files from each release still work. If one of these tests fails, mend the code and not the corpus."""

import json
import runpy
import shutil

import pytest

from tests.frozen.corpus import FREE, RELEASES, breaks, commands, run
from tests.frozen.surface import PROMISED, surface

COMMANDS = [
    pytest.param(release, command, free, id=f"{release.name} {command}")
    for release in RELEASES
    for command, free in commands(release / "commands.txt").items()
]


@pytest.mark.parametrize(("release", "command", "free"), COMMANDS)
def test_a_command_gives_what_it_gave(release, command, free, tmp_path, monkeypatch, schema):
    monkeypatch.chdir(shutil.copytree(release / "files", tmp_path / "files"))
    old, new = json.loads((release / "results.json").read_text("utf-8"))[command], run(command)
    assert list(breaks(old, new, free)) == []
    if "--json" in command:
        schema.validate(new["json"])


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_program_still_runs(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release / "files", tmp_path / "files"))
    assert runpy.run_path(str(release / "program.py"))["finished"]


def test_nothing_that_a_program_can_name_is_gone_or_added_by_accident():
    promised, today = set(PROMISED.read_text("utf-8").splitlines()), surface()
    assert sorted(promised - today) == []
    assert sorted(today - promised) == [], "to promise these for good, run `python -m tests.frozen.record`"


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ({"verdict": True, "holds_in": ["a"], "estimate": 1.50000001, "evidence": {"state": "b"}, "more": 1}, 0),
        ({"verdict": 1, "holds_in": ["a", "b"], "estimate": 1.51, "evidence": {}}, 4),
        ({"verdict": None, "holds_in": ["b"], "evidence": None}, 4),
    ],
)
def test_a_break_is_noticed_and_an_addition_is_none(new, broken):
    old = {"verdict": True, "holds_in": ["a"], "estimate": 1.5, "evidence": {"state": "a"}}
    assert len(list(breaks(old, new, FREE))) == broken
