"""Many runs from a user's sources, each with its name and time, before any is loaded."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from clustergate.analysis.dating import FILENAME, Times, with_times
from clustergate.analysis.members import Member, members_of
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import in_number_order
from clustergate.model.options import Options
from clustergate.read.sources import read_parts
from clustergate.read.splitting import Piece, split
from clustergate.store.catalog import Catalog

# Such as 28-02-2024, 28.02.24 or 12/31, but no part of a longer date or number.
_YEAR_NOT_FIRST = re.compile(
    r"(?<!\d)(?<!\d[-/._:T ])"
    r"(\d\d?([-/._])\d\d?\2(19|20)\d\d|\d\d([-/._])\d\d\4\d\d|\d\d?/\d\d?)(?!\d)"
)


@contextmanager
def gather(
    sources: object,
    options: Options,
    catalog: Catalog | None,
    runs_by: str | None = None,
    time_from: str | None = None,
    time: Times = None,
) -> Iterator[list[Member]]:
    """The runs of one source, a list of them, or a dict of them by name.

    Without a `catalog`, every word is a path. A table's pieces last as long as the context.
    """
    members = members_of(sources, catalog)
    if not members:
        raise InputError("the list of sources is empty. Give at least one.")
    if time is not None and time_from is not None:
        raise InputError("Give --time or --time-from, not both.")
    if runs_by is None:
        yield with_times(members, options, time_from, time)
        return
    if options.qrels or time_from == FILENAME:
        raise InputError(
            "--runs-by splits a table by a column, so it takes neither --qrels nor "
            "--time-from filename. Give each run as a file instead."
        )
    with TemporaryDirectory(prefix="clustergate-") as folder:
        members = _split(members, options, runs_by, time_from, Path(folder))
        if time is not None and any(member.time for member in members):
            raise InputError("The dates of --runs-by give the runs their times. Leave out --time.")
        yield with_times(members, options, None, time)


@contextmanager
def select(
    sources: object,
    name: str | None,
    options: Options,
    catalog: Catalog,
    runs_by: str | None,
    time_from: str | None,
    time: Times,
) -> Iterator[list[Member]]:
    """The same, with dated files oldest first. No sources means the stored runs, or one name's."""
    if sources is None:
        if runs_by or time_from or time is not None:
            raise InputError("--runs-by and --time-from need a source: a file, folder or frame.")
        yield [Member.stored(entry) for entry in catalog.select(name)]
        return
    if name is not None:
        raise InputError("Give either sources or --name, which picks among all stored runs.")
    with gather(sources, options, catalog, runs_by, time_from, time) as members:
        yield members if all(member.run_id for member in members) else in_time_order(members)


def in_time_order(members: Sequence[Member]) -> list[Member]:
    """Oldest first, where all have times."""
    if all(member.time for member in members):
        return sorted(members, key=lambda member: member.time or datetime.min)
    return list(members)


def refuse_unordered(members: Sequence[Member]) -> None:
    """Without times, a table's runs have an order only if their names differ in numbers alone."""
    names = [m.name or "" for m in members if isinstance(m.target, Piece) and not m.time]
    for name in filter(_YEAR_NOT_FIRST.search, names):
        raise InputError(
            f"--runs-by: {quoted(name)} may be a date with its day or month first, so the runs "
            "cannot be put in order. Write dates as 2026-03-01, or give times with --time-from."
        )
    forms = {re.sub(r"\d+(\.\d+)*", "0", name): name for name in names}
    if len(forms) > 1:
        first, second, *_ = forms.values()
        raise InputError(
            f"--runs-by: nothing says whether {quoted(first)} ran before {quoted(second)}. "
            "Name a column of times with --time-from."
        )


def _split(
    members: list[Member], options: Options, runs_by: str, time_from: str | None, folder: Path
) -> list[Member]:
    parts = (part for member in members for part in read_parts(member.raw, options))
    pieces = split(parts, runs_by, time_from, folder)
    if not pieces:
        raise InputError(f"{members[0].source}: has no cases. Check the job that writes it.")
    undated = [piece.value for piece in pieces if not piece.time]
    if undated and (time_from or len(undated) < len(pieces)):
        lack = f"has no {quoted(time_from)}" if time_from else "is no date, as the others are"
        raise InputError(
            f"--runs-by {quoted(runs_by)}: {quoted(undated[0])} {lack}. Mend its rows."
        )
    pieces.sort(key=lambda piece: in_number_order(piece.value))
    return in_time_order([Member(f"{runs_by}={p.value}", p, p.value, p.time) for p in pieces])
