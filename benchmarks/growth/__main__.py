"""Each command at its usual size and at ten times that, on synthetic input.

    python -m benchmarks.growth [AREA ...]

An area is a module of this folder with a list `CASES`. A case gets a process of its own, in which a first run at
the usual size pays for the imports. The CPU seconds include any worker's; the memory is the main process's peak.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks.growth.case import measure

AREAS = ("checking", "surveys", "beliefs")

if __name__ == "__main__":
    print("| Command | Usual size | Seconds | At 10× | Growth | MiB at 10× |\n|---|---|---|---|---|---|")
    for area in sys.argv[1:] or AREAS:
        for index in range(len(import_module(f"benchmarks.growth.{area}").CASES)):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, area, index).result(), flush=True)
