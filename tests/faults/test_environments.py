"""Every command, on two machines that differ in all that should not matter."""

import pytest

from tests.faults.processes import batch, contents, with_corpus
from tests.frozen.corpus import RELEASES, commands

PLAIN = {"PYTHONHASHSEED": "1", "LC_ALL": "C.UTF-8"}
UNUSUAL = {"PYTHONHASHSEED": "2", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "XYZ-9"}
UNUSUAL |= {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
UNLIKE_LINUX = """
import os, signal, warnings
del os.fork, os.forkpty, signal.SIGALRM, signal.SIGPIPE, signal.alarm, signal.setitimer
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module="dautool")
"""


def test_equal_input_gives_equal_bytes(tmp_path):
    pytest.importorskip("matplotlib.font_manager")  # its first import on a machine may say that it fills a cache
    as_json = list(commands(RELEASES[-1] / "commands.txt"))
    one_of_each = {" ".join(command.split()[: 2 + ("belief" in command)]): command for command in reversed(as_json)}
    both = as_json + [command.replace(" --json", "") for command in one_of_each.values()]
    folders = [with_corpus(tmp_path / name) for name in ("plain", "ünusual")]
    children = [batch(both, folders[0], **PLAIN), batch(both, folders[1], UNLIKE_LINUX, **UNUSUAL)]
    plain, unusual = ([stream.decode().splitlines() for stream in child.communicate()] for child in children)
    assert plain == unusual
    assert sum(line.startswith("exit ") and line != "exit 101" for line in plain[0]) == len(both)
    assert contents(folders[0]) == contents(folders[1])
