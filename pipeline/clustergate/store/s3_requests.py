"""Sends one request to S3: when it is tried again, and what its failure is called."""

import random
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from clustergate.host.threads import first_done

_Answer = TypeVar("_Answer")
_MOST_ATTEMPTS = 7
_FIRST_WAIT_SECONDS = 0.25
# After this long a request is not tried again, unless it has had only one attempt.
_PATIENCE_SECONDS = 30
# 409 is a conditional write that met another. `RequestTimeout` comes with status 400.
_PASSING = re.compile(r"status code: (5\d\d|408|409|429)|<Code>RequestTimeout</Code>")


def send(request: Callable[[], _Answer]) -> _Answer:
    """Repeat the request, with growing waits, while its failure is one that may pass."""
    from obstore.exceptions import BaseError

    deadline = time.monotonic() + _PATIENCE_SECONDS
    for attempt in range(1, _MOST_ATTEMPTS):
        try:
            return in_threads([request])[0]
        except BaseError as error:
            passing = _PASSING.search(str(error)) or cause(error) is None
            late = attempt > 1 and time.monotonic() > deadline
            if late or not passing:
                raise
        time.sleep(_FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.SystemRandom().uniform(0.5, 1))
    return in_threads([request])[0]


def in_threads(calls: Sequence[Callable[[], _Answer]]) -> list[_Answer]:
    """The client ignores Ctrl-C while it waits, so it gets threads that can be left behind."""

    def work(call: Callable[[], _Answer], future: Future[_Answer]) -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    futures: list[Future[_Answer]] = [Future() for _ in calls]
    for pair in zip(calls, futures, strict=True):
        threading.Thread(target=work, args=pair, daemon=True).start()
    return [first_done([future]).pop().result() for future in futures]


def cause(error: BaseException) -> str | None:
    """S3's code, or None without an answer. The error's text may hold the endpoint or a key id."""
    text = str(error)
    if code := re.search(r"<Code>([A-Z][a-z][A-Za-z]{1,60})</Code>", text):
        return code[1]
    if status := re.search(r"status code: (\d{3})", text):
        return f"with status {status[1]}"
    return "PermanentRedirect" if "redirect without LOCATION" in text else None
