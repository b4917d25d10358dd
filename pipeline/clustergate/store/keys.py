"""Run ids, and the keys that hold a run's time, id and name. Every later release keeps them."""

import hashlib
import re
import secrets
import threading
import time
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from clustergate.model.errors import InputError, quoted

MANIFESTS, STARTED, TAGS = "manifests", "started", "tags"
LATEST = "latest"
RUN_ID = r"run_[0-9A-HJKMNP-TV-Z]{26}"
LABEL = r"[a-z0-9-]{0,41}[0-9a-f]{16}"
LONGEST_NAME = 1000

_RUN_FILE = re.compile(rf"\d{{8}}T\d{{6}}\.\d{{6}}Z_{RUN_ID}(?:_{LABEL})?\.json", re.ASCII)
_RESERVED = re.compile(rf"(?:{LATEST}|{RUN_ID})(?:~[0-9]*)?", re.IGNORECASE)
_TIME_END, _ID_END = 23, 54
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_clock = threading.Lock()
_last_tick = 0


class Entry(NamedTuple):
    """A run as a listing knows it. Entries sort by time, then by id."""

    # `TIME_ID_LABEL.json`, the name of both its manifest and its start record.
    file: str
    finished: bool = True

    @classmethod
    def of(cls, run_id: str, name: str | None, time: datetime, finished: bool = True) -> Self:
        stamp = re.sub("[-:]", "", time.replace(tzinfo=None).isoformat(timespec="microseconds"))
        label = "" if name is None else f"_{label_of(name)}"
        return cls(f"{stamp}Z_{run_id}{label}.json", finished)

    @property
    def key(self) -> str:
        return f"{MANIFESTS if self.finished else STARTED}/{self.file}"

    @property
    def time(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self.file[:_TIME_END])
        except ValueError:
            return None

    @property
    def run_id(self) -> str:
        return self.file[_TIME_END + 1 : _ID_END]

    @property
    def label(self) -> str:
        """`label_of` its name; empty for a run without one."""
        return self.file[_ID_END + 1 : -len(".json")]


def is_run_file(name: str) -> bool:
    return _RUN_FILE.fullmatch(name) is not None


def label_of(name: str) -> str:
    """A name or tag in a form that is safe in any key: a hint for people, and a hash.

    The hash keeps `A/b` apart from `a-b`, also where the file system ignores letter case.
    """
    text = unicodedata.normalize("NFC", name)
    hint = "-".join(re.findall("[a-zA-Z0-9]+", text)).lower()[:40].rstrip("-")
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{hint}-{digest}" if hint else digest


def check_name(name: str, what: str) -> None:
    """Refuse a name or tag that could not be typed back as a source."""
    if not name.strip() or len(name) > LONGEST_NAME:
        raise InputError(f"a {what} must have 1 to {LONGEST_NAME:,} characters, not all spaces.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the {what} {quoted(name)} holds a control character. Remove it.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"{quoted(name)} already means a run, so it cannot be a {what}.")


def new_run() -> tuple[str, datetime]:
    """A new id, `run_` and a ULID, and the time now. Both rise from call to call."""
    global _last_tick
    with _clock:
        tick = _last_tick = max(_last_tick + 1, time.time_ns() // 1000)
    # Microseconds lead the ULID's random part, so ids of one millisecond keep their order.
    milliseconds, microseconds = divmod(tick, 1000)
    bits = milliseconds << 80 | microseconds << 70 | secrets.randbits(70)
    ulid = "".join(_CROCKFORD[bits >> shift & 31] for shift in range(125, -1, -5))
    return f"run_{ulid}", _EPOCH + timedelta(microseconds=tick)
