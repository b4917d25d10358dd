"""How many calls are made at a time and in a minute, for how long, and how often again."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil, inf
from typing import TYPE_CHECKING, Any

from clustergate.execute.outputs import error_text
from clustergate.model.cases import TIME_OUT

if TYPE_CHECKING:
    from pyrate_limiter import Limiter

_FIRST_BACK_OFF_SECONDS = 0.5
_LONGEST_BACK_OFF_SECONDS = 60
# A second to spare, since calls reach a server less evenly than they leave us.
_MINUTE_MS = 61_000
_MOST_BURSTS_A_MINUTE = 600


@dataclass(frozen=True)
class Limits:
    concurrency: int
    timeout: float = inf
    retries: int = 0
    pace: "Limiter | None" = None

    @property
    def never_overlap(self) -> bool:
        """One call at a time is for code that is not thread-safe, so a late call counts too."""
        return self.concurrency == 1

    def retrying(self, attempt: Callable[..., Any]) -> Callable[..., Any]:
        """The same function, plain or async, tried again when it raises."""
        if not self.retries:
            return attempt
        import tenacity

        wait = tenacity.wait_exponential_jitter(
            multiplier=_FIRST_BACK_OFF_SECONDS,
            jitter=_FIRST_BACK_OFF_SECONDS / 2,
            max=_LONGEST_BACK_OFF_SECONDS,
        )
        when = tenacity.retry_if_exception(_is_worth_retrying)
        stop = tenacity.stop_after_attempt(1 + self.retries)
        return tenacity.retry(retry=when, stop=stop, wait=wait, reraise=True)(attempt)


def _is_worth_retrying(error: BaseException) -> bool:
    """A time-out is not, even the client's own: a quick second answer would hide the slow tail."""
    return isinstance(error, Exception) and not re.search(TIME_OUT, error_text(error))


@contextmanager
def pacing(calls_per_minute: int | None) -> Iterator["Limiter | None"]:
    """Spreads calls evenly, as providers often enforce a minute's limit second by second."""
    if calls_per_minute is None:
        yield None
        return
    from pyrate_limiter import Limiter, Rate

    burst = ceil(calls_per_minute / _MOST_BURSTS_A_MINUTE)
    with Limiter(Rate(burst, ceil(_MINUTE_MS / (calls_per_minute // burst))), buffer_ms=1) as pace:
        yield pace
