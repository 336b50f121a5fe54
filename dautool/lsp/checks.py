"""Runs checks one at a time in another process, so that typing never waits and an outdated check can be stopped."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable

from dautool.deadline import Worker
from dautool.lsp.analysis import stages, warm_up
from dautool.lsp.findings import Findings, crash
from dautool.source import Source

_GRACE = 0.5
"""Seconds that a check may go on once another is waiting. Starting a new process takes about as long."""


class Checks:
    """`deliver` gets each stage of a source's findings. The source may be out of date by then."""

    def __init__(self, deliver: Callable[[str, Source, Findings], None]) -> None:
        self._deliver = deliver
        self._waiting: dict[str, Source] = {}
        self._wanted: dict[str, Source] = {}
        self._interrupted = asyncio.Event()

    def request(self, uri: str, source: Source) -> None:
        """The latest request goes first: it is the file that the user is looking at."""
        self._waiting.pop(uri, None)
        self._waiting[uri] = self._wanted[uri] = source
        self._interrupted.set()

    def forget(self, uri: str) -> None:
        self._waiting.pop(uri, None)
        self._wanted.pop(uri, None)
        self._interrupted.set()

    async def run(self) -> None:
        while True:
            with Worker() as worker:
                await asyncio.to_thread(_warm, worker)
                while await self._check_next(worker):
                    pass

    async def _check_next(self, worker: Worker) -> bool:
        """Whether the worker can be used again."""
        while not self._waiting:
            self._interrupted.clear()
            await self._interrupted.wait()
        self._interrupted.clear()
        uri, source = self._waiting.popitem()
        loop = asyncio.get_running_loop()

        def work() -> Exception | None:
            try:
                for findings in worker.stream(math.inf, stages, source):
                    loop.call_soon_threadsafe(self._deliver, uri, source, findings)
            except Exception as fault:
                return fault
            return None

        job, interruption = loop.run_in_executor(None, work), loop.create_task(self._interrupted.wait())
        while not job.done():
            await asyncio.wait([job, interruption], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([job], timeout=_GRACE)
            current = self._wanted.get(uri) is source
            if not job.done() and (not current or self._waiting):
                self._waiting = {uri: source, **self._waiting} if current else self._waiting
                return False
        interruption.cancel()
        if (fault := job.result()) is not None:
            for stage in ("checked", "explained"):
                self._deliver(uri, source, Findings(stage, (crash(fault),)))
        return fault is None


def _warm(worker: Worker) -> None:
    """The imports are done outside any check, or a fast typist would stop each process before it was ready."""
    try:
        worker.call(math.inf, warm_up)
    except Exception:
        worker.close()  # the check will meet the same fault, and report it
