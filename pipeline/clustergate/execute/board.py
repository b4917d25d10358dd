"""The calls to make, those under way and those finished, shared by workers and their supervisor."""

from collections import deque
from collections.abc import Callable, Sequence
from math import inf
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import msgspec

from clustergate.execute.outputs import error_text, output_json

TICK_SECONDS = 0.02


class Call(NamedTuple):
    position: int
    began: float


class Outcome(NamedTuple):
    """One call's JSON and duration, or its error."""

    position: int
    output: bytes | None
    seconds: float | None
    error: str | None


class Board:
    """Whoever takes a call off `running` first, its worker or the supervisor, settles it.

    Each such step is one atomic operation on a dict or deque, so no call waits for a lock.
    """

    def __init__(
        self, function: Callable[[Any], Any], arguments: Sequence[str], timeout: float | None
    ) -> None:
        self.timeout = timeout or inf
        self.running: dict[Call, Any] = {}  # The values are workers: threads or tasks.
        self.worker_left = Event()
        self._function, self._arguments = function, arguments
        self._pending = deque(range(len(arguments)))
        self._finished: deque[Outcome] = deque()

    def take(self, worker: object) -> Call | None:
        """Start the clock on the next call, if one is left."""
        try:
            position = self._pending.popleft()
        except IndexError:
            self.worker_left.set()
            return None
        call = Call(position, perf_counter())
        self.running[call] = worker
        return call

    def make(self, call: Call) -> Any:
        # Each call decodes its own copy, so one that changes its input harms no replicate.
        return self._function(msgspec.json.decode(self._arguments[call.position]))

    def succeed(self, call: Call, output: Any) -> bool:
        """False if the call was given up and its worker replaced, so that the worker must stop."""
        ended = perf_counter()
        return self._settle(call, ended, output_json(output), None)

    def fail(self, call: Call, error: BaseException) -> bool:
        return self._settle(call, perf_counter(), None, error_text(error))

    def time_out(self, call: Call) -> bool:
        return self._settle(call, inf, None, None)

    def time_out_overdue(self) -> list[Any]:
        """Give up the calls that have taken too long, and return their workers."""
        cutoff = perf_counter() - self.timeout
        running = self.running.copy().items()
        return [worker for call, worker in running if call.began < cutoff and self.time_out(call)]

    def put_back(self, call: Call) -> None:
        if self.running.pop(call, None):
            self._pending.appendleft(call.position)

    def collect(self) -> list[Outcome]:
        return [self._finished.popleft() for _ in range(len(self._finished))]

    def close(self) -> None:
        """Let no further call begin."""
        self._pending.clear()

    def _settle(self, call: Call, ended: float, output: bytes | None, error: str | None) -> bool:
        if not self.running.pop(call, None):
            return False
        seconds = ended - call.began
        if seconds > self.timeout:
            output, error = None, f"timed out after {self.timeout:g} s"
        self._finished.append(Outcome(call.position, output, None if error else seconds, error))
        return True
