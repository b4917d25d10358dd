"""Nights of a synthetic suite: uneven conversations, some flaky, behind a provider that errs."""

from random import Random

from clustergate.example.worked import Row

RERUNS = 7
_CONVERSATIONS = 120
_TOPICS = ("billing", "shipping", "returns", "account")
_ERROR_RATE = 0.015
# The chance that a conversation derails on a night, and the share of conversations with it.
_DERAILS = {0.002: 0.85, 0.25: 0.08, 0.97: 0.07}


def night(seed: int, regressed: bool = False) -> list[Row]:
    """One run. A regressed system loses every fifth conversation about returns."""
    # The suite has a generator of its own, so that every night meets the same conversations.
    suite, luck = Random(0), Random(seed)
    rows = []
    for number in range(1, _CONVERSATIONS + 1):
        turns, topic = 1 + int(suite.lognormvariate(1.3, 0.7)), _TOPICS[number % len(_TOPICS)]
        (derails,) = suite.choices(list(_DERAILS), list(_DERAILS.values()))
        is_broken = regressed and topic == "returns" and number % 5 == 0
        sound_turns = luck.randint(0, turns // 2) if is_broken or luck.random() < derails else turns
        for turn in range(1, turns + 1):
            correct, errored = turn <= sound_turns, luck.random() < _ERROR_RATE
            scores: Row = {
                "correct": str(correct).lower(),
                "judge_score": min(10, max(1, round(luck.gauss(8 if correct else 4, 1)))),
                "latency_ms": round(luck.lognormvariate(6.5, 0.4)),
            }
            case = {"id": f"c{number:03}-t{turn:02}", "group_id": f"c{number:03}", "topic": topic}
            outcome = dict.fromkeys(scores, "") if errored else scores
            rows.append(case | outcome | {"error": "HTTP 503" if errored else ""})
    return rows
