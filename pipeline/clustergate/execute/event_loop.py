"""One event loop on a thread of its own, for every async call of this process.

Async clients and semaphores belong to the loop that first used them, so all calls share it. The
caller's own loop, such as a notebook's, is left alone.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

_lock = Lock()
_loop: asyncio.AbstractEventLoop | None = None


def shared_loop(stuck: asyncio.AbstractEventLoop | None = None) -> asyncio.AbstractEventLoop:
    """The loop, which is started on first use, and anew if it is the one that is `stuck`."""
    global _loop
    with _lock:
        if _loop is None or _loop is stuck:
            _loop = asyncio.new_event_loop()
            Thread(target=_serve, args=[_loop], daemon=True).start()
        return _loop


def wait_for(awaitable: Awaitable[Any]) -> Any:
    """The result of what a plain wrapper around an async function returns."""

    async def awaited() -> Any:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(awaited(), shared_loop()).result()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # These escape from a task through the loop. Whoever awaits that task gets them too.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
