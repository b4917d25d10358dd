"""How each outcome reads where colour cannot be relied on, and which is the gravest."""

from collections.abc import Iterable
from typing import NamedTuple

from clustergate.model.results import Decision
from clustergate.model.states import State

ERROR = "ERROR"


class Look(NamedTuple):
    symbol: str
    emoji: str
    words: str
    tone: str


# From the gravest down.
LOOKS: dict[str, Look] = {
    ERROR: Look("!", "🛑", "error", "fail"),
    State.FAIL: Look("✕", "❌", "failed", "fail"),
    State.MANUAL_REVIEW: Look("!", "✋", "needs review", "review"),
    State.INSUFFICIENT_EVIDENCE: Look("?", "❓", "not enough evidence", "open"),
    State.PASS: Look("✓", "✅", "passed", "pass"),
}
WARNING = Look("!", "⚠️", "warning", "open")
# A regression test that finds nothing proves nothing, so it gets neither a tick nor green.
UNDETECTED = Look("=", "🔹", "no regression detected", "plain")
NEUTRAL = Look("", "📊", "", "plain")
FLAWS = {
    "failed": LOOKS[State.FAIL]._replace(words="falling short"),
    "regressed": LOOKS[State.FAIL]._replace(words="regressed"),
    "missing": LOOKS[State.INSUFFICIENT_EVIDENCE]._replace(words="missing"),
}


def look_of(decision: Decision) -> Look:
    unproven = decision.kind == "no_regression" and decision.state == State.PASS
    return UNDETECTED if unproven else LOOKS[decision.state]


def gravest_first(decisions: Iterable[Decision]) -> list[Decision]:
    """So that a reader meets first what blocks, and a cut list loses only what matters least."""
    order = list(LOOKS)
    return sorted(
        decisions, key=lambda decision: (not decision.blocks, order.index(decision.state))
    )
