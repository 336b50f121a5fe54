"""Timing and reporting that the benchmarks share. Run one with `python -m benchmarks.NAME`."""

import subprocess
import time
from collections.abc import Callable, Sequence


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several calls."""
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    return best


def process_seconds(command: Sequence[str], repeats: int = 3) -> float:
    """The least CPU time of several runs of a whole process, which must exit with 0 or 1."""
    import resource

    best = float("inf")
    for _ in range(repeats):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
            raise RuntimeError(done.stderr.decode())
        best = min(best, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return best


def row(work: str, measured: str, target: str, met: bool) -> None:
    """Print one line of a Markdown table."""
    print(f"| {work} | {measured} | {target} | {'met' if met else 'missed'} |", flush=True)
