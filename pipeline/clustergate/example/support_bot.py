"""A larger synthetic suite: conversations of uneven length and difficulty, for two systems."""

from random import Random
from typing import NamedTuple

from clustergate.example.worked import Row

_CONVERSATIONS = 150
_MOST_TURNS = 12
_LANGUAGES = ("en", "en", "en", "es", "de")
_TOPICS = ("billing", "shipping", "returns", "account")


class System(NamedTuple):
    """How a made-up system behaves."""

    skill: float
    weak_topic: str
    log_latency: float
    leak_rate: float


BASELINE = System(skill=1.7, weak_topic="returns", log_latency=6.6, leak_rate=0.004)
CANDIDATE = System(skill=2.5, weak_topic="billing", log_latency=6.65, leak_rate=0)


def results(system: System, seed: int) -> list[Row]:
    # The suite has a generator of its own, so that every system meets the same conversations.
    suite, luck = Random(0), Random(seed)
    rows = []
    for number in range(1, _CONVERSATIONS + 1):
        turns = min(_MOST_TURNS, 1 + int(suite.lognormvariate(1.1, 0.6)))
        language, topic = suite.choice(_LANGUAGES), suite.choice(_TOPICS)
        ease = suite.gauss(0, 1) - 0.5 * (language != "en") - 0.9 * (topic == system.weak_topic)
        slowness = suite.gauss(0, 0.25)
        for turn in range(1, turns + 1):
            quality = system.skill + ease + suite.gauss(0, 0.7) + luck.gauss(0, 0.4)
            rows.append(
                {
                    "id": f"c{number:03}-t{turn:02}",
                    "group_id": f"c{number:03}",
                    "resolved": quality > 0,
                    "judge_score": min(10, max(1, round(5.5 + 1.2 * quality + luck.gauss(0, 0.8)))),
                    "leaked_data": luck.random() < system.leak_rate,
                    "latency_ms": round(luck.lognormvariate(system.log_latency + slowness, 0.3)),
                    "metadata": {"language": language, "topic": topic},
                }
            )
    return rows
