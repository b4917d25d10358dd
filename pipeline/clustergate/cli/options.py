"""The options that commands hand on to the Python functions, and the decorator that adds them."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import Annotated, Any, Literal, NamedTuple

from typer import Argument, Option

from clustergate.cli.output import Output

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A results file or folder, or a stored run: its id, tag, name, NAME~1 or latest.",
    ),
]
Sources = Annotated[
    list[str] | None,
    Argument(metavar="SOURCE", help="Files or stored runs. Default: all stored runs."),
]
PolicyFile = Annotated[str, Option("--policy", metavar="FILE", help="The release policy, in YAML.")]

# The options that pick many runs from files, and give them their times.
SERIES = ("name", "runs_by", "time_from")
# The options that turn a file into cases.
READING = (
    "id",
    "group",
    "group_pattern",
    "no_group",
    "replicate",
    "where",
    "range",
    "suite",
    "qrels",
    "relevance_level",
)
PAIRING = ("candidate_where", "baseline_where", "allow_new_cases")
SHOWING = ("slice", "metrics", "failures")

_One, _Many = str | None, list[str] | None
# Each option's type, placeholder and help, under the keyword that the Python functions give it.
_OPTIONS: Mapping[str, tuple[Any, str | None, str]] = {
    "policy": (_One, "FILE", "The release policy, in YAML."),
    "store": (_One, "DIR_OR_URL", "The store. Default: CLUSTERGATE_STORE or .clustergate."),
    "id": (_Many, "COL", "The column that names a case. Repeat it for a compound id."),
    "group": (_One, "COL", "The column that names a case's cluster."),
    "group_pattern": (_One, "REGEX", "The cluster is this pattern's first capture in the id."),
    "no_group": (bool, None, "Confirm that a repeating column is not a cluster."),
    "replicate": (_One, "COL", "The column that numbers the repeats of a case."),
    "where": (_Many, "COL=VALUE", "Keep only the rows that match. Repeatable."),
    "candidate_where": (_Many, "COL=VALUE", "Like --where, for the candidate alone."),
    "baseline_where": (_Many, "COL=VALUE", "Like --where, for the baseline alone."),
    "allow_new_cases": (bool, None, "Leave cases that no baseline has out of comparisons."),
    "range": (_Many, "METRIC=LOW:HIGH", "Declare a score's range. Repeatable."),
    "suite": (_One, "FILE", "The cases that should be there. Absent ones are missing."),
    "slice": (_Many, "COL", "Show each metric for every value of this column. Repeatable."),
    "metrics": (_Many, "NAME", "Show only this metric. Repeatable."),
    "qrels": (_One, "FILE", "Relevance labels for a TREC run."),
    "relevance_level": (int | None, "N", "The lowest label that counts as relevant. Default: 1."),
    "failures": (bool, None, "Show the worst clusters, with their cases' inputs and outputs."),
    "skip_comparisons": (bool, None, "Leave out the rules that need a baseline, and say so."),
    "json": (bool, None, "Print one JSON document. Progress and notes go to stderr."),
    # For many runs.
    "name": (_One, "NAME", "Only runs of this name."),
    "last": (int | None, "N", "Only the newest N runs."),
    "runs_by": (_One, "COL", "The table holds a run for each value of this column."),
    "time_from": (
        _One,
        "COL|filename",
        "Take a run's time from this column, or from the date in its file's name.",
    ),
    # For `ingest`.
    "time": (_One, "TIME", "When they ran, in ISO 8601. Default: now."),
    "skip_existing": (bool, None, "Skip a file whose cases are already stored."),
    # For `backfill`.
    "against": (
        _Many,
        "previous|SOURCE",
        "Compare each run with the one before it, or all with this baseline. Repeatable.",
    ),
    "window": (int | None, "N", "With --against previous: up to N runs before each."),
    "workers": (int | None, "N", "Processes. Default: up to one a core."),
    "scheduler": (_One, "ADDRESS", "Run on this Dask cluster."),
    # For `rank`.
    "lower_is_better": (
        bool | None,
        None,
        "Default: as declared, or as the metric's name suggests.",
    ),
    "absent_cases": (
        Literal["missing", "drop"] | None,
        None,
        "Count the cases that a system has no row for against it, or drop them.",
    ),
    # For `run`.
    "no_policy": (bool, None, "Run and store without deciding."),
    "baseline": (
        _Many,
        "SOURCE",
        "A run to compare with, or a range such as v1~0..6. Repeatable. `latest` is the run "
        "before this one.",
    ),
    "resume": (_One, "RUN", "Finish an interrupted run."),
    "retry_errors": (_One, "RUN", "Keep this run's answers, and repeat what errored."),
}
# The flags that are not spelt as their keywords are.
_FLAGS = {"metrics": "metric", "lower_is_better": "lower-is-better/--higher-is-better"}


class Invocation(NamedTuple):
    """A parsed command. It runs outside Typer, which would turn some crashes into exit 1."""

    output: Output
    call: Callable[[], int]


def command(
    *options: str, reports: Sequence[str] = (), helps: Mapping[str, str] = {}
) -> Callable[[Callable[..., int]], Callable[..., Invocation]]:
    """Make a command of `function(output, its own parameters..., **keywords) -> exit code`.

    Those `options` that the user gives arrive in `keywords`, and `helps` rewords some for this
    command. `reports` adds `--report` for those file endings. A docstring paragraph that starts
    with `Examples:` keeps its line breaks.
    """

    def decorate(function: Callable[..., int]) -> Callable[..., Invocation]:
        @wraps(function)
        def parsed(json: bool = False, report: Sequence[str] = (), **given: Any) -> Invocation:
            output = Output(json, report or (), reports, inputs=list(_paths(given)))
            arguments = {k: v for k, v in given.items() if k not in options or v is not None}
            return Invocation(output, partial(function, output, **arguments))

        _, *own = inspect.signature(function).parameters.values()
        parameters = [parameter for parameter in own if parameter.kind != parameter.VAR_KEYWORD]
        for name in options:
            kind, placeholder, text = _OPTIONS[name]
            parameters.append(_option(name, kind, placeholder, helps.get(name, text)))
        if reports:
            text = f"Write a report; its ending picks the format: {' '.join(reports)}. Repeatable."
            parameters.append(_option("report", _Many, "PATH", text))
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        parsed.__doc__ = (inspect.getdoc(function) or "").replace("Examples:", "\b\nExamples:")
        return parsed

    return decorate


def _option(name: str, kind: Any, placeholder: str | None, text: str) -> inspect.Parameter:
    option = Option(f"--{_FLAGS.get(name, name).replace('_', '-')}", metavar=placeholder, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


def _paths(given: Mapping[str, Any]) -> Iterator[str]:
    """Every argument that could name a file, so that no report is written over one."""
    for name, value in given.items():
        if name not in _OPTIONS or _OPTIONS[name][1] in ("FILE", "SOURCE", "previous|SOURCE"):
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, str | os.PathLike):
                    yield os.fspath(item)
