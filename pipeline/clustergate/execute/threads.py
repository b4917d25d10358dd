"""Workers for a plain function. They are daemon threads, so a hung call cannot hold up exit."""

from contextvars import copy_context
from threading import Thread, current_thread
from typing import Any

from clustergate.execute.board import Board, Call
from clustergate.execute.event_loop import wait_for


class Threads:
    def __init__(self, board: Board, count: int) -> None:
        self._board, self._count = board, count
        self._answer = board.limits.retrying(self._attempt)

    def start(self) -> None:
        self._add_workers(self._count)

    def supervise(self) -> None:
        # A thread cannot be stopped, so another takes over.
        self._board.time_out_overdue()
        self._add_workers(self._board.vacancies())

    def stop(self) -> None:
        self._board.close()

    def _add_workers(self, count: int) -> None:
        for _ in range(count):
            Thread(target=copy_context().run, args=[self._work], daemon=True).start()

    def _work(self) -> None:
        board, worker, wanted = self._board, current_thread(), True
        while wanted and (call := board.take(worker)):
            try:
                wanted = board.succeed(call, self._answer(call))
            except BaseException as error:
                wanted = board.fail(call, error)

    def _attempt(self, call: Call) -> Any:
        if pace := self._board.limits.pace:
            pace.try_acquire()
        bound = self._board.begin(call)
        try:
            output = bound()
            return wait_for(output) if hasattr(type(output), "__await__") else output
        finally:
            self._board.end(call)
