"""What a column's name suggests about it. A hint may stop a gate to ask, and never passes one."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DURATION = re.compile(
    r"latenc(y|ies)|durations?|elapsed|(run|wall)?time|secs?|seconds|ms|millis|ttf[bt]|took|clock"
)
_HARM = re.compile(
    r"costs?|price|tokens|loss|perplexity|wer|cer|mae|r?mse|err(or)?(s|ed)?|fail(s|ed|ures?)?"
    r"|timeouts?|pii|unsafe|bias(ed)?|incorrect|wrong|invalid"
    r"|(toxic|leak|hallucinat|harm(?!less|on)|refus|violat|jailbr|crash)[a-z]*"
)
_NEGATION = re.compile(r"no|not|non|without|free")
_QUANTITY = re.compile(r"costs?|price|usd|tokens|latency|duration|count")
_COUNTED = re.compile(
    r"steps|turns|calls|retries|words|chars|characters|bytes|[kmg]b|len|length|size|distance|edits"
    r"|rank|score|rating|rate|ratio|share|percent|pct|per|n|num"
)
_CODE = re.compile(r"id|idx|index|code|status|seed|turn|version|year|date|timestamp|tstamp|ts|at")
_IDENTIFIER = re.compile(
    r"id|idx|index|key|no|conv|convo|doc|document|passage|question|task|item|example|user"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_duration(name: str) -> bool:
    """`latency_ms` and `totalTime` are, and `tokens_per_second` is not."""
    words = _words(name)
    return "per" not in words and any(map(_DURATION.fullmatch, words))


def may_be_duration(name: str) -> bool:
    """`e2e` may be. `cost`, `wer` and `turns` say that they are something else."""
    words = _words(name)
    is_named = any(kind.fullmatch(word) for word in words for kind in (_HARM, _QUANTITY, _COUNTED))
    return is_duration(name) or not is_named


def per_second(name: str) -> float | None:
    """How many of a duration column's units make a second, where its name gives the unit."""
    units = {"ms": 1000.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0}
    return units.get("".join(_words(name)[-1:]))


def suggests_lower_is_better(name: str) -> bool:
    """`toxic`, `cost` and `latency_ms` do. `not_toxic` and `error_free` do not."""
    words = _words(name)
    if is_duration(name):
        return True
    return any(map(_HARM.fullmatch, words)) and not any(map(_NEGATION.fullmatch, words))


def suggests_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch("".join(_words(name)[-1:])))


def suggests_quantity(name: str) -> bool:
    """`cost` and `latency_ms` are amounts, even where every one is zero. `latency_ok` is not."""
    last = "".join(_words(name)[-1:])
    return bool(per_second(name) or _QUANTITY.fullmatch(last))


def suggests_code(name: str) -> bool:
    """`created_at`, `status_code` and `user_id` hold numbers that are no scores."""
    return bool(_CODE.fullmatch("".join(_words(name)[-1:])))
