"""Gives files and frames their times: as stated, from a column, or from their names."""

from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Any

from clustergate.analysis.members import File, Member
from clustergate.analysis.sources import as_list, is_one
from clustergate.model.errors import InputError, quoted
from clustergate.model.options import Options
from clustergate.model.times import parse_time, times_in_name
from clustergate.read.files import ending, reading
from clustergate.read.formats.folders import is_test_report
from clustergate.read.formats.registry import known_endings
from clustergate.read.sources import read_parts
from clustergate.read.splitting import earliest

FILENAME = "filename"
Times = str | date | Iterable[str | date | None] | None


def with_times(
    members: list[Member], options: Options, time_from: str | None, time: Times
) -> list[Member]:
    if time_from == FILENAME:
        return [dated for member in members for dated in _dated_by_name(member)]
    if time_from is not None:
        return [m._replace(time=_time_in_column(m, options, time_from)) for m in members]
    if time is None:
        return members
    times: list[Any] = [time] * len(members) if is_one(time) else as_list(time)
    if len(times) != len(members):
        raise InputError(
            f"give one time, or one for each source: {len(members):,}, not {len(times):,}."
        )
    return [m._replace(time=_given_time(t)) for m, t in zip(members, times, strict=True)]


def _given_time(time: str | date | None) -> datetime | None:
    if (moment := parse_time(time)) is None and time is not None:
        raise InputError(
            f"--time {quoted(time)}: write it as 2026-03-01, 2026-03-01T02:00 (both UTC) "
            "or 2026-03-01T02:00+01:00."
        )
    return moment


def _time_in_column(member: Member, options: Options, column: str) -> datetime:
    times = [earliest(part, column) for part in read_parts(member.raw, options)]
    if not any(times):
        raise InputError(f"{member.source}: --time-from {quoted(column)} is empty. Fill it in.")
    return min(filter(None, times))


def _dated_by_name(member: Member) -> list[Member]:
    """A file has the date in its name or its nearest folder's. An undated folder holds runs."""
    if not isinstance(raw := member.raw, str):
        raise InputError(f"{member.source} has no file name. Give its time in `time=`.")
    path = Path(raw)
    if path.is_dir() and not times_in_name(path.name) and (inside := _dated_contents(path)):
        return inside
    times = next(filter(None, map(times_in_name, reversed(path.parts))), set())
    if len(times) != 1:
        raise InputError(
            f"{member.source}: --time-from filename needs one date in its name, such as "
            f"2026-03-01 or 20260301, and finds {len(times)}. Rename it, or move it away."
        )
    return [member._replace(time=times.pop())]


def _dated_contents(folder: Path) -> list[Member]:
    with reading(folder):
        visible = [path for path in sorted(folder.iterdir()) if path.name[0] not in "._"]
        runs = [path for path in visible if path.is_dir() or ending(path) in known_endings()]
    # XML of the same date as other results is a report about those.
    taken = {time for path in runs for time in times_in_name(path.name)}
    runs += (path for path in visible if times_in_name(path.name) - taken and is_test_report(path))
    paths = sorted(map(str, runs))
    if not any(times_in_name(Path(path).name) for path in paths):
        return []
    members = [dated for path in paths for dated in _dated_by_name(Member(path, File(path)))]
    firsts: dict[datetime | None, Member] = {}
    for member in members:
        if (first := firsts.setdefault(member.time, member)) is not member:
            raise InputError(
                f"{quoted(first.source)} and {quoted(member.source)} have the same date. Put a "
                "run's shards in a dated folder of their own, or give each run as a source."
            )
    return members
