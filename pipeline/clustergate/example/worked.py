"""The worked example: 36 conversations of three turns, of which every sixth is garbled."""

from collections.abc import Callable
from random import Random
from typing import Any

Row = dict[str, Any]

_CONVERSATIONS = 36
_IN_ENGLISH = 24
_GARBLE = str.maketrans("aeio", "4310")
_MESSAGES = {
    "en": {
        "refund": "I would like a refund for the {}.",
        "shipping": "Where is the parcel with my {}?",
        "account": "I forgot my password and cannot order the {}.",
    },
    "es": {
        "refund": "Quiero un reembolso por mi {}.",
        "shipping": "No ha llegado el paquete con mi {}.",
        "account": "He perdido la clave y no puedo pedir mi {}.",
    },
}
_PRODUCTS = {
    "en": ("kettle", "lamp", "backpack", "chair", "camera", "blanket", "teapot", "monitor"),
    "es": ("tetera", "mochila", "silla", "manta"),
}


def conversations() -> list[Row]:
    """The dataset: a row for each turn."""
    return [turn for number in range(1, _CONVERSATIONS + 1) for turn in _turns(number)]


def _turns(number: int) -> list[Row]:
    language = "en" if number <= _IN_ENGLISH else "es"
    product = _PRODUCTS[language][(number - 1) // 3 % len(_PRODUCTS[language])]
    messages = [(label, text.format(product)) for label, text in _MESSAGES[language].items()]
    opening = number % len(messages)
    return [
        {
            "id": f"c{number:02}-t{turn}",
            "group_id": f"c{number:02}",
            "input": text.translate(_GARBLE) if number % 6 == 0 else text,
            "expected": {"label": label},
            "metadata": {"language": language},
        }
        for turn, (label, text) in enumerate(messages[opening:] + messages[:opening], start=1)
    ]


def results(system: Callable[[str], Row], seed: int) -> list[Row]:
    """The system's scored answers, with made-up latencies."""
    random = Random(seed)
    rows = []
    for case in conversations():
        output = system(case["input"])
        latency = round(random.lognormvariate(6, 0.35), 1)
        scores = {"exact_label": output == case["expected"], "latency_ms": latency}
        rows.append(case | {"output": output} | scores)
    return rows


def ungrouped(rows: list[Row]) -> list[Row]:
    return [{key: value for key, value in row.items() if key != "group_id"} for row in rows]


def errored(rows: list[Row]) -> list[Row]:
    """The first conversation, a good one, errors on every turn."""
    outage = dict.fromkeys(("output", "exact_label", "latency_ms")) | {"error": "upstream outage"}
    return [row | outage if row["group_id"] == rows[0]["group_id"] else row for row in rows]


def time_ordered(rows: list[Row]) -> list[Row]:
    """Rows that declare a dependence in time, which no validated method covers."""
    return [row | {"time_order": position} for position, row in enumerate(rows, start=1)]
