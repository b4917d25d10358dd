"""Refusals that other options would resolve, and the trial of those options on the data."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from clustergate.model.errors import InputError

if TYPE_CHECKING:  # Its validation library would slow down `--help`.
    from clustergate.model.options import Options

_Result = TypeVar("_Result")
_Filter = tuple[tuple[str, str], ...]
# An id, a system, a turn, a repeat and a cluster can each need a step, and little else does.
_MOST_STEPS = 5


class Change(NamedTuple):
    """Options to give. Filters add to the user's, and the rest replace theirs."""

    id: tuple[str, ...] = ()
    replicate: str | None = None
    group: str | None = None
    no_group: bool = False
    where: _Filter = ()
    candidate_where: _Filter = ()
    baseline_where: _Filter = ()

    @property
    def filters(self) -> dict[str, _Filter]:
        return {key: value for key, value in self._asdict().items() if key.endswith("where")}

    def flags(self) -> list[str]:
        pairs = [
            *(("--id", name) for name in self.id),
            ("--replicate", self.replicate),
            ("--group", self.group),
        ]
        for key, conditions in self.filters.items():
            pairs += ((f"--{key.replace('_', '-')}", "=".join(each)) for each in conditions)
        words = [word for flag, value in pairs if value for word in (flag, value)]
        return [*words, "--no-group"] if self.no_group else words

    def then(self, later: Change) -> Change:
        return Change(
            later.id or self.id,
            later.replicate or self.replicate,
            later.group or self.group,
            later.no_group or self.no_group,
            **{key: own + later.filters[key] for key, own in self.filters.items()},
        )

    def applied_to(self, options: Options) -> Options:
        given = {
            key: value for key, value in self._asdict().items() if value and key not in self.filters
        }
        columns = options.columns.model_copy(
            update=given | ({"group_pattern": None} if self.group else {})
        )
        filters = {key: getattr(options, key) + added for key, added in self.filters.items()}
        return replace(options, columns=columns, **filters)

    def command(self, argv: Sequence[str]) -> str:
        """The user's command line, with this change."""
        replaced = {"--id": self.id, "--replicate": self.replicate, "--group": self.group}
        replaced["--group-pattern"] = self.group
        end = argv.index("--") if "--" in argv else len(argv)
        kept, words = [], iter(argv[:end])
        for word in words:
            if not replaced.get(word.partition("=")[0]):
                kept.append(word)
            elif "=" not in word:
                next(words, None)
        return shlex.join(["clustergate", *kept, *self.flags(), *argv[end:]])


class WayOut(NamedTuple):
    """A sentence of advice: `lead`, then the options, then `purpose`."""

    lead: str
    change: Change
    purpose: str = ""
    # What to try where `change` does not work.
    fallback: Change | None = None

    def __str__(self) -> str:
        return f"{self.lead} {shlex.join(self.change.flags())} {self.purpose}".rstrip() + "."


class AdvisedError(InputError):
    """A problem with its ways out, likeliest first. `otherwise` is the advice if there is none."""

    def __init__(self, problem: str, ways: Sequence[WayOut] = (), otherwise: str = "") -> None:
        super().__init__(problem)
        self.problem, self.ways, self.otherwise = problem, tuple(ways), otherwise
        self.was_tried = False

    def __str__(self) -> str:
        return " ".join([self.problem, *map(str, self.ways or [self.otherwise])]).rstrip()


def ways_to_settle_cluster(column: str) -> list[WayOut]:
    return [
        WayOut("Use", Change(group=column), "to analyse them by cluster"),
        WayOut("Or add", Change(no_group=True), "to confirm that it is no cluster"),
    ]


def with_tried_advice(attempt: Callable[[Options], _Result], options: Options) -> _Result:
    """`attempt(options)`. If that is refused, it offers only ways out with which it succeeds."""
    try:
        return attempt(options)
    except AdvisedError as error:
        refusal = error.with_traceback(None)  # Its frames hold the columns of the failed attempt.
    working = tuple(_working(attempt, options, refusal.ways, _MOST_STEPS))
    # What mends one run still stands where another has a fault of its own.
    if working or not refusal.was_tried:
        refusal.ways, refusal.was_tried = working, True
    raise refusal


@contextmanager
def one_side(side: Literal["candidate", "baseline"]) -> Iterator[None]:
    """Advice on one run of a comparison. A filter that mends it may not suit the other run."""

    def narrowed(change: Change) -> Change | None:
        filters: dict[str, Any] = {"where": (), f"{side}_where": change.where}
        return change._replace(**filters) if change.where else None

    try:
        yield
    except AdvisedError as error:
        error.ways = tuple(way._replace(fallback=narrowed(way.change)) for way in error.ways)
        raise


def _working(
    attempt: Callable[[Options], object], options: Options, ways: Sequence[WayOut], steps: int
) -> Iterator[WayOut]:
    for way in ways if steps else ():
        changes = filter(None, (way.change, way.fallback))
        completed = (_completed(attempt, options, change, steps) for change in changes)
        if change := next(filter(None, completed), None):
            yield way._replace(change=change)


def _completed(
    attempt: Callable[[Options], object], options: Options, change: Change, steps: int
) -> Change | None:
    """A change that leads to another refusal takes in the first working way out of that one."""
    changed = change.applied_to(options)
    try:
        attempt(changed)
    except InputError as error:
        further = error.ways if isinstance(error, AdvisedError) else ()
    else:
        return change
    rest = next(_working(attempt, changed, further, steps - 1), None)
    return rest and change.then(rest.change)
