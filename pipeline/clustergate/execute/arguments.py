"""What each call is given. Every attempt decodes its own copy, which it is free to change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.json import decode

from clustergate.execute.board import Call
from clustergate.execute.outputs import guarded

Binder = Callable[[Callable[..., Any], Call], Callable[[], Any]]


def system_binder(inputs: Sequence[str], takes: Collection[str]) -> Binder:
    """The case's input, and `history` and `session` if the system takes them."""

    def bind(function: Callable[..., Any], call: Call) -> Callable[[], Any]:
        named: dict[str, Any] = {"session": call.session} if "session" in takes else {}
        if "history" in takes:
            named["history"] = [
                {"input": decode(inputs[turn.row]), "output": decode(turn.output or b"null")}
                for turn in call.earlier
            ]
        return partial(function, decode(inputs[call.row]), **named)

    return bind


def judge_binder(
    texts: Mapping[str, Sequence[str]], previous: Sequence[int | None], takes: Collection[str]
) -> Binder:
    """`texts` holds each row's JSON by parameter, and `previous` the row of its turn before."""

    def given(row: int, names: Collection[str]) -> dict[str, Any]:
        return {name: guarded(decode(texts[name][row])) for name in names}

    def bind(function: Callable[..., Any], call: Call) -> Callable[[], Any]:
        named = given(call.row, [name for name in takes if name != "history"])
        if "history" in takes:
            turns, row = [], call.row
            while (before := previous[row]) is not None:
                turns.append(given(row := before, ("input", "output")))
            named["history"] = turns[::-1]
        return partial(function, **named)

    return bind
