"""Where a command's words go: stdout, stderr and the report files."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from time import monotonic
from typing import TYPE_CHECKING, Self, TextIO

from clustergate.model.errors import ClustergateError
from clustergate.report.failure import Failure
from clustergate.report.files import ENDINGS, check_report_path, json_text, write_report
from clustergate.report.text import plain_lines

if TYPE_CHECKING:
    from clustergate.analysis.result import Report

_UNFINISHED = Failure(
    "Unfinished", "the command is still running, or was killed before it could finish.", 5
)
_SECONDS_BETWEEN_LOG_LINES = 10
_IN_ASCII = str.maketrans(
    {"·": "|", "…": "...", "−": "-", "–": "-", "×": "x", "≥": ">=", "≤": "<="}
)


class _OutputError(ClustergateError):
    label = "Output error"


class Output:
    """One command's outlets. `reports` may have any of `endings`, and may not be in `inputs`."""

    def __init__(
        self, json: bool, reports: Sequence[str], endings: Sequence[str], inputs: Sequence[str]
    ) -> None:
        self.json = json
        self._reports = reports
        self._endings = endings
        self._inputs = inputs
        self._stdout = sys.stdout
        self._printed = False

    @classmethod
    def guessed_from(cls, argv: Sequence[str]) -> Self:
        """The outlets of a command line that may not parse, since its error must reach them."""
        words = [part for w in argv for part in (w.split("=", 1) if w.startswith("--") else [w])]
        pairs = list(pairwise(["", *words]))
        reports = [word for before, word in pairs if before == "--report"]
        others = [word for before, word in pairs if before not in ("", "--report", "--store")]
        return cls("--json" in argv, reports, ENDINGS, others)

    def claim_reports(self) -> None:
        """Refuse bad report paths, and mark the rest unfinished in case the job is killed."""
        for path in self._reports:
            self._write_failure(path, _UNFINISHED)

    def publish(self, report: "Report") -> int:
        """Write a result's reports, print it, and return its exit code."""
        self.write_reports(report.render)
        if self.json:
            for note in report.notes:
                self.note(f"Note: {note}")
            self._print(json_text(report.to_dict()))
        else:
            self._print(report.to_text(colour=_takes_colour(self._stdout)))
        return report.exit_code

    def show(self, text: str, document: object = None) -> None:
        """Print `text`, or under `--json` the `document`."""
        self._print(json_text(document) if self.json else plain_lines(text))

    def write_reports(self, render: Callable[[str], str | bytes]) -> None:
        """Fill each `--report` with what `render` gives for its ending."""
        for path in self._reports:
            write_report(path, render)

    def note(self, text: str) -> None:
        """Print to stderr. A closed stderr costs the note, not the job."""
        with suppress(OSError):
            _write(sys.stderr, plain_lines(text))

    @contextmanager
    def progress(self, what: str) -> Iterator[Callable[[int, int], None]]:
        """A function of (done, total) that draws a bar on a terminal, or logs a line at times."""
        if not sys.stderr.isatty():
            yield self._progress_log(what)
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(what, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)

    def fail(self, failure: Failure) -> int:
        """Tell every outlet that still works, and return the exit code."""
        self.note(f"{failure.trace}{failure}")
        for path in self._reports:
            with suppress(Exception):
                self._write_failure(path, failure)
        if self.json and not self._printed:
            with suppress(_OutputError):
                self._print(json_text(failure.to_dict()))
        return failure.exit_code

    def _write_failure(self, path: str, failure: Failure) -> None:
        check_report_path(path, self._endings, self._inputs)
        try:
            write_report(path, failure.render)
        except BaseException:
            # A full disk, or a read-only folder, still lets an old pass be emptied.
            with suppress(OSError):
                os.truncate(path, 0)
            raise

    def _print(self, text: str) -> None:
        self._printed = True
        try:
            _write(self._stdout, text)
        except OSError as error:
            raise _OutputError(f"cannot write to stdout: {error.strerror}.") from None

    def _progress_log(self, what: str) -> Callable[[int, int], None]:
        last = monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if monotonic() - last >= _SECONDS_BETWEEN_LOG_LINES:
                last = monotonic()
                self.note(f"{what}: {done:,} / {total:,}")

        return log


def _takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    if codecs.lookup(encoding).name != "utf-8":
        text = text.encode(encoding, "clustergate.spell_out").decode(encoding)
    try:
        stream.write(text.rstrip("\n") + "\n")
        stream.flush()
    except OSError:
        # Python flushes again on its way out, and would then replace our exit code with its own.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error("clustergate.spell_out", _spell_out)
