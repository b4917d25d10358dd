"""Parses a command line, runs its command, and turns every way of ending into an exit code."""

import sys
import traceback
from collections import Counter
from contextlib import redirect_stdout
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from clustergate.cli.options import Invocation
from clustergate.cli.output import Output
from clustergate.model.advice import AdvisedError
from clustergate.model.errors import ClustergateError
from clustergate.model.version import __version__
from clustergate.report.failure import Failure

# Each is a function of that name in the file of that name.
COMMANDS = (
    "init",
    "run",
    "ingest",
    "tag",
    "show",
    "gate",
    "compare",
    "plan",
    "rank",
    "runs",
    "history",
    "backfill",
    "validate",
    "schema",
)
_INTERRUPTED = Failure("Interrupted", "the command was stopped before it finished.", 5)


class _StrictCommand(TyperCommand):
    """Refuses an empty value, as an unset shell variable gives, and a second where one is read."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(occurrences).items():
            is_option = parameter.param_type_name == "option"
            title = parameter.opts[0] if is_option else parameter.metavar
            value = values.get(parameter.name or "")
            if times > 1 and isinstance(value, str):
                ctx.fail(f"{title} is given {times} times, and takes one value. Give it once.")
            words = value if isinstance(value, list | tuple) else [value]
            if any(isinstance(word, str) and not word.strip() for word in words):
                ctx.fail(f"{title} is empty. Give it a value, or leave it out.")
        return super().parse_args(ctx, args)


def invoke(argv: list[str]) -> int:
    """Run one command line and return its exit code. Nothing is raised."""
    output = Output.guessed_from(argv)
    try:
        parsed = _parse(argv)
        if not isinstance(parsed, Invocation):
            return parsed
        output = parsed.output
        output.claim_reports()
        # Whatever the user's own code prints must not land inside the JSON document.
        with redirect_stdout(sys.stderr if output.json else sys.stdout):
            return parsed.call()
    except BaseException as error:  # Panics in polars and a callable's sys.exit(0) included.
        return output.fail(_describe(error, argv))


def _parse(argv: list[str]) -> Invocation | int:
    """The command to run, or an exit code where Typer has answered, as it does `--help`."""
    app = typer.Typer(
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_clustergate)
    for name in argv[:1] if argv and argv[0] in COMMANDS else COMMANDS:
        app.command(name, cls=_StrictCommand)(
            getattr(import_module(f"clustergate.cli.{name}"), name)
        )
    try:
        parsed = typer.main.get_command(app).main(argv, "clustergate", standalone_mode=False)
    except SystemExit as ending:  # Shell completion ends this way, and so does a broken pipe.
        parsed = ending.code
    return parsed if isinstance(parsed, Invocation) else 5 if parsed else 0


def _describe(error: BaseException, argv: list[str]) -> Failure:
    if isinstance(error, AdvisedError) and error.ways:
        command = error.ways[0].change.command(argv)
        return Failure(error.label, f"{error}\nTry: {command}", error.exit_code)
    if isinstance(error, ClustergateError):
        return Failure(error.label, str(error), error.exit_code)
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "clustergate"
        return Failure("Usage error", f"{error.format_message()}\nSee `{command} --help`.", 2)
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    trace = "".join(traceback.format_exception(error))
    return Failure("Internal error", f"{type(error).__name__}: {error}", 5, trace)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"clustergate {__version__}")
        raise typer.Exit


def _clustergate(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Decide whether an AI system may ship, with intervals that respect clustered cases.

    \b
    Examples:
      clustergate init && clustergate run
      clustergate show results.csv --group conversation_id
      clustergate gate results.csv --policy release.yaml --report report.html
      clustergate compare latest released --policy release.yaml

    \b
    Exit codes:
      0  allowed, perhaps with a warning   3  insufficient evidence
      1  a rule failed                     4  manual review
      2  bad usage, policy or input        5  unfinished run, damage or crash
    """
