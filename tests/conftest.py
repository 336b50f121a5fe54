import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from dautool.cli.main import main


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def result(self):
        return self.json["results"][0]

    @property
    def errors(self):
        """The code and line of each error."""
        return [(d["code"], d["line"]) for d in self.json["diagnostics"] if d["severity"] == "error"]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process. A bug raises instead of exiting with 101."""
    monkeypatch.setenv("DAUTOOL_TRACEBACK", "1")

    def run(*words):
        code = main([str(word) for word in words])
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def examples():
    return Path(__file__).parents[1] / "examples"
