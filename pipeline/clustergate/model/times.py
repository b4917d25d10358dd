"""A run's time, from text or from a file's name. A time without a zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_EPOCH_NUMBER = re.compile(r"(1\d{9})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?")
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[-_T ]?([01]\d|2[0-3])[-_:.]?([0-5]\d)"  # The hour and minute,
    r"(?:[-_:.]?([0-5]\d)(?:([-+](?:0\d|1[0-4]))[-:]?([03]0|45))?)?)?(?!\d)"  # second and zone.
)
# Python would take the minutes of 2024-03-01-02-10 for a zone.
_DASHED_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[-_T ](\d\d-\d\d(-\d\d)?)")


def parse_time(value: object) -> datetime | None:
    """ISO 8601, with or without slashes for hyphens. None for anything else."""
    text = str(value).strip().removesuffix(" UTC").replace("/", "-")
    if dashed := _DASHED_TIME.fullmatch(text):
        text = f"{dashed[1]}T{dashed[2].replace('-', ':')}"
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def parse_timestamp(value: object) -> datetime | None:
    """The same, or a count of seconds, or of their thousandths, millionths or billionths."""
    if number := _EPOCH_NUMBER.fullmatch(str(value)):
        return datetime.fromtimestamp(float(f"{number[1]}.{number[2] or number[3] or 0}"), UTC)
    return parse_time(value)


def times_in_name(name: str) -> set[datetime]:
    """Each date in a name such as `run_20240301.csv` or `2024-03-01T02-00-00+01-00_task.eval`."""
    found = set()
    for match in _IN_NAME.finditer(name):
        zone = f"{match[7]}:{match[8]}" if match[7] else ""
        found.add(parse_time("{}-{}-{}T{}:{}:{}".format(*match.groups("00")[:6]) + zone))
    return set(filter(None, found))
