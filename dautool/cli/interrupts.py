"""Ctrl-C, also where it arrives inside a library that loses it, or that raises another exception in its place."""

from __future__ import annotations

import _thread
import signal
import sys
import threading

pressed = threading.Event()
"""Once this is set, any failure is taken for the interruption."""


def watch() -> None:
    """A process that was started with Ctrl-C turned off, as a background job is, keeps it off."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
        sys.unraisablehook = _pass_on


def ignore() -> None:
    """The job is over, and an interruption of Python's exit would only print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _interrupt(*_: object) -> None:
    pressed.set()
    raise KeyboardInterrupt


def _pass_on(lost: sys.UnraisableHookArgs) -> None:
    """No exception can leave a destructor, so an interruption there is made again just after."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    elif not pressed.is_set():
        sys.__unraisablehook__(lost)
