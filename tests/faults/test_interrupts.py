"""Ctrl-C as a terminal sends it: to the command and to all its workers."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.faults.processes import DAUTOOL

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

COUNTER = """\
accumulate discounted 0.9
var x : 0..{most} = 0
var y : 0..{most} = 0
weight w{value}
when x < {most} -[right]-> x := x + 1 : w
when y < {most} -[up]-> y := y + 1 : x % 7
final when x + y == 2 * {most}
query q: O[r cstit: does(up)]
"""
ENDLESS = "mdp\nmodule m\nx : [0..2000000000];\n[go] true -> (x' = x + 1);\nendmodule\n"


def interrupted(folder, words, ready):
    """Waits until `ready(process)`, so that the interruption comes in the middle of the work on any machine."""
    child = psutil.Popen(
        [*DAUTOOL, *words],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    )
    while not ready(child):
        assert child.poll() is None, child.communicate()
        time.sleep(0.01)
    workers = child.children(recursive=True)
    os.killpg(child.pid, signal.SIGINT)
    _, err = child.communicate(timeout=120)  # which also waits for any worker that shares the pipes
    assert (child.returncode, err.decode().split()) == (130, ["error[interrupted]:", "interrupted"])
    _, waiting = psutil.wait_procs(filter(_lives, workers), timeout=2)  # a worker's own worker ends just after it
    assert list(filter(_lives, waiting)) == []
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def _lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def has_busy_worker(child, seconds=1):
    return any(worker.cpu_times().user > seconds for worker in child.children(recursive=True))


def test_while_a_file_is_written(tmp_path):
    (tmp_path / "m.dau").write_text(COUNTER.format(most=300, value=" = 1"), "utf-8")
    (tmp_path / "out.dau").write_text("what was here", "utf-8")
    left = interrupted(tmp_path, ["export", "m.dau", "-o", "out.dau"], lambda _: any(tmp_path.glob(".dautool-*")))
    assert left == ["m.dau", "out.dau"] and (tmp_path / "out.dau").read_text("utf-8") == "what was here"


def test_while_a_solver_runs(tmp_path):
    (tmp_path / "m.dau").write_text(COUNTER.format(most=300, value=""), "utf-8")
    words = ["certify", "m.dau", "--timeout", "600", "--smtlib", "out.smt2"]
    assert interrupted(tmp_path, words, has_busy_worker) == ["m.dau"]


@pytest.mark.parametrize("command", [["check"], ["certify", "--timeout", "600"]], ids=lambda words: words[0])
def test_while_storm_builds(tmp_path, command):
    pytest.importorskip("stormpy")
    (tmp_path / "m.prism").write_text(ENDLESS, "utf-8")
    (tmp_path / "m.dau").write_text('accumulate min\nimport "m.prism"\n', "utf-8")
    words = [*command, "m.dau", "--max-states", "1000000000"]
    left = interrupted(tmp_path, words, lambda child: any(tmp_path.glob("*/model")) and has_busy_worker(child))
    assert left == ["m.dau", "m.prism"]


@pytest.mark.parametrize("work", [0.2, 1], ids=["importing", "running"])
def test_while_a_sweep_has_several_processes(tmp_path, work):
    words = ["experiment", "states", "--jobs", "2", "-o", "sweep"]
    assert interrupted(tmp_path, words, lambda child: has_busy_worker(child, work)) == ["sweep", "sweep/states.csv"]
