"""A larger synthetic suite: conversations of uneven length and difficulty, for two systems."""

from random import Random
from typing import NamedTuple

from clustergate.example.worked import Row

_CONVERSATIONS = 150
_MOST_TURNS = 12
_LANGUAGES = ("en", "en", "en", "es", "de")
# For each topic: what a customer asks, and the answer that resolves it.
_TOPICS = {
    "billing": (
        ("Why was order {order} charged twice?", "One charge is a hold. It lapses in three days."),
        ("Can I have an invoice for it?", "Yes:\n1. Open order {order}.\n2. Choose Invoice."),
        ("Can I pay with another card?", "Yes, under Payment, until order {order} ships."),
    ),
    "shipping": (
        ("Where is order {order}?", "It left our warehouse today, and arrives on Friday."),
        ("Can it go to my office?", "Yes:\n1. Open order {order}.\n2. Choose Change address."),
        ("What if nobody is in?", "The courier tries again on the next working day."),
    ),
    "returns": (
        ("Can I still return order {order}?", "Yes, you have 30 days from delivery."),
        ("How do I send it back?", "1. Print the label of order {order}.\n2. Post the parcel."),
        ("When do I get my money?", "Within five days of the parcel reaching us."),
    ),
    "account": (
        ("I cannot sign in to see order {order}.", "I have sent a sign-in link to your address."),
        ("How do I change my password?", "1. Open Settings.\n2. Choose Password."),
        ("Can you stop the newsletter?", "Done. You will still hear from us about order {order}."),
    ),
}
_UNHELPFUL = (
    "Sorry, I did not understand that. Could you put it another way?",
    "I cannot find order {order}.",
    "Our help centre has many articles that may be of use.",
)
_LEAK = " Another customer, pat@example.com, asked the same."


class Bot(NamedTuple):
    """How a made-up system behaves."""

    skill: float
    weak_topic: str
    log_latency: float
    leak_rate: float


BASELINE = Bot(skill=1.7, weak_topic="returns", log_latency=6.6, leak_rate=0.004)
CANDIDATE = Bot(skill=2.5, weak_topic="billing", log_latency=6.65, leak_rate=0)


def results(system: Bot, seed: int) -> list[Row]:
    # The suite has a generator of its own, so that every system meets the same conversations.
    suite, luck = Random(0), Random(seed)
    rows = []
    for number in range(1, _CONVERSATIONS + 1):
        turns = min(_MOST_TURNS, 1 + int(suite.lognormvariate(1.1, 0.6)))
        language, topic = suite.choice(_LANGUAGES), suite.choice(list(_TOPICS))
        ease = suite.gauss(0, 1) - 0.5 * (language != "en") - 0.9 * (topic == system.weak_topic)
        slowness = suite.gauss(0, 0.25)
        for turn in range(1, turns + 1):
            quality = system.skill + ease + suite.gauss(0, 0.7) + luck.gauss(0, 0.4)
            row: Row = {
                "id": f"c{number:03}-t{turn:02}",
                "group_id": f"c{number:03}",
                "resolved": quality > 0,
                "judge_score": min(10, max(1, round(5.5 + 1.2 * quality + luck.gauss(0, 0.8)))),
                "leaked_data": luck.random() < system.leak_rate,
                "latency_ms": round(luck.lognormvariate(system.log_latency + slowness, 0.3)),
                "metadata": {"language": language, "topic": topic},
            }
            rows.append(row | _exchange(row, topic, turn, order=4000 + number))
    return rows


def _exchange(row: Row, topic: str, turn: int, order: int) -> Row:
    """Text that agrees with the row's scores. It is in English, whatever the row's language."""
    question, answer = _TOPICS[topic][(turn - 1) % len(_TOPICS[topic])]
    if not row["resolved"]:
        answer = _UNHELPFUL[(order + turn) % len(_UNHELPFUL)]
    if row["leaked_data"]:
        answer += _LEAK
    return {"input": question.format(order=order), "output": answer.format(order=order)}
