"""Workers for an async function: tasks on the shared loop, cancelled when they are late."""

import asyncio
from contextvars import copy_context
from time import perf_counter

from clustergate.execute.board import TICK_SECONDS, Board
from clustergate.execute.event_loop import shared_loop

_GRACE_SECONDS = 0.5


class Tasks:
    def __init__(self, board: Board, count: int) -> None:
        self._board, self._count = board, count
        self._loop, self._context = shared_loop(), copy_context()

    def start(self) -> None:
        self._last_sign_of_life = perf_counter()
        self._watcher = asyncio.run_coroutine_threadsafe(self._watch(), self._loop)

    def supervise(self) -> None:
        """Leave behind a loop that a call blocks, and repeat the calls that it held up."""
        board = self._board
        if perf_counter() - self._last_sign_of_life < board.timeout + _GRACE_SECONDS:
            return
        running, blocker = board.running.copy(), asyncio.current_task(self._loop)
        blocker_is_known = blocker in running.values()
        for call, task in running.items():
            if blocker_is_known and task is not blocker:
                board.put_back(call)
            else:
                board.time_out(call)
            self._loop.call_soon_threadsafe(task.cancel)
        self._watcher.cancel()
        self._loop = shared_loop(stuck=self._loop)
        self.start()

    def stop(self) -> None:
        self._board.close()
        self._watcher.cancel()
        for task in self._board.running.copy().values():
            self._loop.call_soon_threadsafe(task.cancel)

    async def _watch(self) -> None:
        for _ in range(self._count):
            self._add_worker()
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._last_sign_of_life = perf_counter()
            for late in self._board.time_out_overdue():
                late.cancel()
                self._add_worker()

    def _add_worker(self) -> None:
        # A task for each call keeps its context variables and cancellations from the next.
        asyncio.get_running_loop().create_task(self._make_one_call(), context=self._context.copy())

    async def _make_one_call(self) -> None:
        self._last_sign_of_life = perf_counter()
        board, loop = self._board, asyncio.get_running_loop()
        if loop is self._loop and (call := board.take(asyncio.current_task())):
            try:
                wanted = board.succeed(call, await board.make(call))
            except BaseException as error:
                wanted = board.fail(call, error)
            if wanted:
                self._add_worker()
