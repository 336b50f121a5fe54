"""The program's entry point: what is set for the whole process, and what happens when its output fails."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

from dautool.cli import exits, interrupts

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def run() -> int:
    try:
        interrupts.watch()
        _prepare()
        from dautool.cli.main import main  # only now, so that Ctrl-C during the imports is quiet too

        code = main(sys.argv[1:])
        sys.stdout.flush()
        interrupts.ignore()
    except KeyboardInterrupt:
        interrupts.ignore()
        _drop_output()
        return exits.INTERRUPTED
    except OSError as fault:
        if not exits.is_about_output(fault):
            raise
        return _lost_output(fault)
    return code


def _prepare() -> None:
    gc.set_threshold(100_000)  # a run makes millions of small objects, and next to no cycles
    atexit.register(gc.freeze)  # nor is there any use in searching them on the way out
    for variable in _THREADS:  # the number of threads changes the order of sums, and so the last digits
        os.environ.setdefault(variable, "1")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started the program
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()


def _lost_output(fault: OSError) -> int:
    closed = exits.is_closed_pipe(fault)
    if not closed:
        with suppress(OSError):
            reason = str(fault.strerror).lower()
            print(f"error[unwritable-file]: cannot write the output: {reason}", file=sys.stderr, flush=True)
    _drop_output()
    return exits.CLOSED_PIPE if closed else exits.BY_STATUS["error"]


def _drop_output() -> None:
    """Or Python would try to write the rest on its way out, fail again, and change the exit code."""
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
