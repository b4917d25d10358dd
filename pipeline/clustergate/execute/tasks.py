"""Workers for an async function: tasks on the shared loop, cancelled when they are late."""

import asyncio
from collections.abc import Iterable
from contextvars import copy_context
from math import inf
from time import perf_counter
from typing import Any

from clustergate.execute.board import TICK_SECONDS, Board, Call
from clustergate.execute.event_loop import shared_loop

_GRACE_SECONDS = 0.5


class Tasks:
    def __init__(self, board: Board, count: int) -> None:
        self._board, self._count = board, count
        self._loop, self._context = shared_loop(), copy_context()
        self._answer = board.limits.retrying(self._attempt)

    def start(self) -> None:
        self._last_sign_of_life = perf_counter()
        self._watcher = asyncio.run_coroutine_threadsafe(self._watch(), self._loop)

    def supervise(self) -> None:
        """Leave behind a loop that a call blocks, and repeat the calls that it held up."""
        board = self._board
        if perf_counter() - self._last_sign_of_life < board.limits.timeout + _GRACE_SECONDS:
            return
        if board.limits.never_overlap:  # The next call must wait in any case, so the loop stays.
            self._cancel(board.time_out_overdue())
            if board.slot_held_seconds():
                self._last_sign_of_life = perf_counter()
                return
        running, blocker = board.running.copy(), asyncio.current_task(self._loop)
        blocker_is_known = blocker in running.values()
        for call, task in running.items():
            if call.began == inf or (blocker_is_known and task is not blocker):
                board.put_back(call)
            else:
                board.time_out(call)
        self._cancel(running.values())
        self._watcher.cancel()
        board.vacancies()  # The new loop starts with every worker.
        self._loop = shared_loop(stuck=self._loop)
        self.start()

    def stop(self) -> None:
        self._board.close()
        self._watcher.cancel()
        self._cancel(self._board.running.copy().values())

    def _cancel(self, tasks: Iterable[asyncio.Task[None]]) -> None:
        for task in tasks:
            self._loop.call_soon_threadsafe(task.cancel)

    async def _watch(self) -> None:
        self._add_workers(self._count)
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if asyncio.get_running_loop() is not self._loop:
                return
            self._last_sign_of_life = perf_counter()
            self._cancel(self._board.time_out_overdue())
            self._add_workers(self._board.vacancies())

    def _add_workers(self, count: int) -> None:
        # A task for each call keeps its context variables and cancellations from the next.
        for _ in range(count):
            asyncio.create_task(self._make_one_call(), context=self._context.copy())  # noqa: RUF006

    async def _make_one_call(self) -> None:
        board, loop = self._board, asyncio.get_running_loop()
        if loop is self._loop and (call := board.take(asyncio.current_task())):
            try:
                wanted = board.succeed(call, await self._answer(call))
            except BaseException as error:
                wanted = board.fail(call, error)
            if wanted:
                self._add_workers(1)

    async def _attempt(self, call: Call) -> Any:
        if pace := self._board.limits.pace:
            await pace.try_acquire_async()
        bound = self._board.begin(call)
        self._last_sign_of_life = call.began
        try:
            return await bound()
        finally:
            self._board.end(call)
