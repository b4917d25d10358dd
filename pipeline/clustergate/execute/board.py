"""The calls to make, those under way and those finished, shared by workers and their supervisor."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from clustergate.execute.leaving import call_left_behind
from clustergate.execute.limits import Limits
from clustergate.execute.outputs import error_text, output_json
from clustergate.model.cases import NOT_CALLED

_Item = TypeVar("_Item")
TICK_SECONDS = 0.02
_HELD_UP = "held up by another call, which blocked the event loop"


class Outcome(NamedTuple):
    """One call's JSON and the duration of the attempt that gave it, or its error."""

    row: int
    output: bytes | None
    seconds: float | None
    error: str | None
    attempts: int


@dataclass(eq=False, slots=True)
class Call:
    """One turn of a conversation."""

    conversation: Sequence[int]
    turn: int
    # Only where turns are linked: the conversation's session, and what came of its turns so far.
    session: str
    earlier: list[Outcome]
    attempts: int = 0
    # When the attempt that is under way began, and how long the last one took.
    began: float = inf
    seconds: float = 0

    @property
    def row(self) -> int:
        return self.conversation[self.turn]


class _GivenUp(BaseException):
    """Ends a call's attempts. It is no `Exception`, so that it is not retried."""


class Board:
    """Whoever takes a call off `running` first, its worker or the supervisor, settles it.

    Each such step is one atomic operation on a dict or deque, so no call waits for a lock.
    Settling a turn offers the next. Turns that are `linked` depend on those before them, so a
    failure ends their conversation, and they are collected only together.
    """

    def __init__(
        self,
        bind: Callable[[Call], Callable[[], Any]],
        conversations: Iterable[Sequence[int]],
        limits: Limits,
        linked: bool,
    ) -> None:
        self.limits = limits
        self.running: dict[Call, Any] = {}  # The values are workers: threads or tasks.
        self.worker_left = Event()
        self._bind, self._linked, self._closed = bind, linked, False
        self._unopened = deque(conversations)
        self._next_turns: deque[Call] = deque()
        self._late: deque[Call] = deque()  # Timed out; their workers are yet to be replaced.
        self._finished: deque[Outcome] = deque()
        self._begun_last: Call | None = None

    def take(self, worker: object) -> Call | None:
        """The next turn of an open conversation, or else the first of a new one."""
        call = _first(self._next_turns)
        if call is None and (conversation := _first(self._unopened)):
            call = Call(conversation, 0, uuid4().hex if self._linked else "", [])
        if call is None or self._closed:
            self.worker_left.set()
            return None
        self.running[call] = worker
        return call

    def begin(self, call: Call) -> Callable[[], Any]:
        """Start the clock on an attempt, and return what to call."""
        if self._closed or call not in self.running:
            raise _GivenUp
        bound = self._bind(call)
        call.attempts += 1
        call.began, self._begun_last = perf_counter(), call
        return bound

    def end(self, call: Call) -> None:
        call.seconds, call.began = perf_counter() - call.began, inf
        if call.seconds > self.limits.timeout:
            raise _GivenUp

    def succeed(self, call: Call, output: Any) -> bool:
        """False if the call was given up, so that its worker is replaced and must stop."""
        return self._settle(call, output_json(output), None)

    def fail(self, call: Call, error: BaseException) -> bool:
        is_late = call.seconds > self.limits.timeout
        return self._settle(call, None, self._timed_out if is_late else error_text(error))

    def time_out(self, call: Call) -> bool:
        call_left_behind.set()
        return self._settle(call, None, self._timed_out)

    def time_out_overdue(self) -> list[Any]:
        """Give up the calls that have taken too long, and return their workers."""
        cutoff, running = perf_counter() - self.limits.timeout, self.running.copy()
        late = [call for call in running if call.began < cutoff and self.time_out(call)]
        self._late += late
        return [running[call] for call in late]

    def vacancies(self) -> int:
        """How many workers to add in place of those whose calls were given up."""
        count = 0 if self.slot_held_seconds() else len(self._late)
        return len([self._late.popleft() for _ in range(count)])

    def slot_held_seconds(self) -> float:
        """For how long a late call that still holds the only slot has run, or 0."""
        call = self._begun_last if self.limits.never_overlap else None
        seconds = perf_counter() - call.began if call else 0
        return seconds if seconds > self.limits.timeout else 0

    def put_back(self, call: Call) -> None:
        """Offer a call that was held up once more, unless its session may have seen it."""
        if self._linked and call.attempts:
            self._settle(call, None, _HELD_UP)
        elif self.running.pop(call, None):
            self._next_turns.append(replace(call, began=inf))

    def collect(self) -> list[Outcome]:
        return [self._finished.popleft() for _ in range(len(self._finished))]

    def close(self) -> None:
        """Let no further attempt begin."""
        self._closed = True
        if self.running:
            call_left_behind.set()

    @property
    def _timed_out(self) -> str:
        return f"timed out after {self.limits.timeout:g} s"

    def _settle(self, call: Call, output: bytes | None, error: str | None) -> bool:
        if not self.running.pop(call, None):
            return False
        outcome = Outcome(call.row, output, None if error else call.seconds, error, call.attempts)
        (call.earlier if self._linked else self._finished).append(outcome)
        turn = call.turn + 1
        if turn < len(call.conversation) and not (error and self._linked):
            self._next_turns.append(Call(call.conversation, turn, call.session, call.earlier))
        elif self._linked:
            rest = [Outcome(row, None, None, NOT_CALLED, 0) for row in call.conversation[turn:]]
            self._finished.extend(call.earlier + rest)
        return True


def _first(queue: deque[_Item]) -> _Item | None:
    try:
        return queue.popleft() if queue else None
    except IndexError:  # Another worker came between.
        return None
