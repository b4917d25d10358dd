"""Workers for a plain function. They are daemon threads, so a hung call cannot hold up exit."""

from contextvars import copy_context
from threading import Thread, current_thread

from clustergate.execute.board import Board
from clustergate.execute.event_loop import wait_for


class Threads:
    def __init__(self, board: Board, count: int) -> None:
        self._board, self._count = board, count

    def start(self) -> None:
        for _ in range(self._count):
            self._add_worker()

    def supervise(self) -> None:
        # A thread cannot be stopped, so another takes over.
        for _ in self._board.time_out_overdue():
            self._add_worker()

    def stop(self) -> None:
        self._board.close()

    def _add_worker(self) -> None:
        Thread(target=copy_context().run, args=[self._work], daemon=True).start()

    def _work(self) -> None:
        board, worker, wanted = self._board, current_thread(), True
        while wanted and (call := board.take(worker)):
            try:
                output = board.make(call)
                if hasattr(type(output), "__await__"):
                    output = wait_for(output)
                wanted = board.succeed(call, output)
            except BaseException as error:
                wanted = board.fail(call, error)
