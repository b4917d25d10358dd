"""The options that commands share, and the decorator that adds them to a command."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from clustergate.cli.output import Output

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A results file or folder, or a stored run: its id, tag, name, NAME~1 or latest.",
    ),
]
_POLICY = Option("--policy", metavar="FILE", help="The release policy, in YAML.")
PolicyFile = Annotated[str, _POLICY]
OptionalPolicyFile = Annotated[str | None, _POLICY]
RunsBy = Annotated[
    str | None,
    Option("--runs-by", metavar="COL", help="The table holds a run for each value of this column."),
]
TimeFrom = Annotated[
    str | None,
    Option(
        "--time-from",
        metavar="COL|filename",
        help="Take a run's time from this column, or from the date in its file's name.",
    ),
]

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

_Many = list[str] | None
# Each option's type, placeholder and help. All but `json` are `model.options.Keywords`.
_SHARED: Mapping[str, tuple[Any, str | None, str]] = {
    "store": (str | None, "DIR_OR_URL", "The store. Default: CLUSTERGATE_STORE or .clustergate."),
    "id": (_Many, "COL", "The column that names a case. Repeat it for a compound id."),
    "group": (str | None, "COL", "The column that names a case's cluster."),
    "group_pattern": (
        str | None,
        "REGEX",
        "The cluster is this pattern's first capture in the id.",
    ),
    "no_group": (bool, None, "Confirm that a repeating column is not a cluster."),
    "replicate": (str | None, "COL", "The column that numbers the repeats of a case."),
    "where": (_Many, "COL=VALUE", "Keep only the rows that match. Repeatable."),
    "candidate_where": (_Many, "COL=VALUE", "Like --where, for the candidate alone."),
    "baseline_where": (_Many, "COL=VALUE", "Like --where, for the baseline alone."),
    "allow_new_cases": (bool, None, "Leave cases that no baseline has out of comparisons."),
    "range": (_Many, "METRIC=LOW:HIGH", "Declare a score's range. Repeatable."),
    "suite": (str | None, "FILE", "The cases that should be there. Absent ones are missing."),
    "slice": (_Many, "COL", "Show each metric for every value of this column. Repeatable."),
    "metrics": (_Many, "NAME", "Show only this metric. Repeatable."),
    "qrels": (str | None, "FILE", "Relevance labels for a TREC run."),
    "relevance_level": (int | None, "N", "The lowest label that counts as relevant. Default: 1."),
    "failures": (bool, None, "Show the worst clusters, with their cases' inputs and outputs."),
    "skip_comparisons": (bool, None, "Leave out the rules that need a baseline, and say so."),
    "json": (bool, None, "Print one JSON document. Progress and notes go to stderr."),
}


# A flag is repeated where its keyword takes a list.
_FLAGS = {"metrics": "metric"}


class Invocation(NamedTuple):
    """A parsed command. It runs outside Typer, which would turn some crashes into exit 1."""

    output: Output
    call: Callable[[], int]


def command(
    *shared: str, reports: Sequence[str] = ()
) -> Callable[[Callable[..., int]], Callable[..., Invocation]]:
    """Make a command of `function(output, its own parameters..., **keywords) -> exit code`.

    The `shared` options that the user gives arrive in `keywords`. `reports` adds `--report` for
    those file endings. A docstring paragraph that starts with `Examples:` keeps its line breaks.
    """

    def decorate(function: Callable[..., int]) -> Callable[..., Invocation]:
        @wraps(function)
        def parsed(json: bool = False, report: Sequence[str] = (), **given: Any) -> Invocation:
            output = Output(json, report or (), reports, inputs=list(_paths(given)))
            arguments = {k: v for k, v in given.items() if k not in shared or v is not None}
            return Invocation(output, partial(function, output, **arguments))

        _, *own = inspect.signature(function).parameters.values()
        parameters = [parameter for parameter in own if parameter.kind != parameter.VAR_KEYWORD]
        parameters += [_option(name, *_SHARED[name]) for name in shared]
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
        if name in ("name", "runs_by", "time_from"):
            continue
        if name not in _SHARED or _SHARED[name][1] == "FILE":
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, str | os.PathLike):
                    yield os.fspath(item)
