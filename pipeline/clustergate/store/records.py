"""The store's JSON records, and the checksum that seals each one."""

import hashlib
import json
from typing import Annotated, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, ValidationError

from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.errors import UnreadableError
from clustergate.model.version import __version__
from clustergate.store.objects import Objects

FORMAT_VERSION = 1
# Only the keys in use, so that one which a later release adds troubles no other run.
_AS_DECLARED = PlainSerializer(lambda declared: declared.model_dump(exclude_defaults=True))


class _Part(BaseModel):
    # Unknown keys are ignored, so a later release may add what older ones can do without.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Record(_Part):
    format_version: int = FORMAT_VERSION
    written_by: str = f"clustergate {__version__}"


class RunRecord(Record):
    run_id: str
    name: str | None
    time: AwareDatetime


class DataFile(_Part):
    """A Parquet file, by its path from the store's root."""

    path: Annotated[str, Field(pattern=r"^[a-z]+/[0-9A-Za-z_-]+\.parquet$")]
    size: int
    checksum: str
    rows: int
    columns: tuple[str, ...]


class Manifest(RunRecord):
    """A finished run: its files, and the rest of its `Run`."""

    digest: str
    cases: DataFile
    payloads: DataFile | None
    origin: str
    line_unit: str
    columns: Annotated[Columns, _AS_DECLARED]
    metrics: tuple[Annotated[MetricSpec, _AS_DECLARED], ...]
    slices: tuple[str, ...]
    labels: tuple[str, ...]
    notes: tuple[str, ...]
    fingerprint: dict[str, str] = {}


class Start(RunRecord):
    """Written before a run calls the system. Resuming needs the same fingerprint."""

    fingerprint: dict[str, str]


class TagMove(Record):
    """One move of a tag, to the run whose manifest has the file name `manifest`."""

    tag: str
    run_id: str
    manifest: str
    time: AwareDatetime


_Record = TypeVar("_Record", bound=Record)


def checksum(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def encodable(text: str) -> str:
    """Text that JSON and Parquet can hold. A file's name may have bytes that are no UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def seal(record: Record) -> bytes:
    """A JSON object whose first line holds the checksum of all the lines below."""
    body = record.model_dump_json(indent=1).removeprefix("{\n").encode() + b"\n"
    return _first_line(body) + b"\n" + body


def read_record(objects: Objects, kind: type[_Record], key: str, subject: str) -> _Record:
    """The record under `key`, whole and in a known format. Errors name `subject`."""
    data = objects.get(key)
    if data is None:
        raise damaged(objects, subject, key, "is missing")
    try:
        fields = json.loads(data)
        version = fields["format_version"]
        # A later format may be sealed in another way, so its version is read first.
        if version > FORMAT_VERSION:
            raise UnreadableError(
                f"{subject} is in store format {version}, and clustergate {__version__} reads "
                f"formats up to {FORMAT_VERSION}. Upgrade clustergate."
            )
        first_line, _, body = data.partition(b"\n")
        if first_line == _first_line(body):
            return kind.model_validate(fields)
    except ValidationError:
        raise UnreadableError(
            f"{subject} has a record, {key}, that clustergate {__version__} does not understand. "
            "A later release may have written it: upgrade clustergate."
        ) from None
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise damaged(objects, subject, key, "was cut short or altered")


def damaged(objects: Objects, subject: str, key: str, fault: str) -> UnreadableError:
    return UnreadableError(
        f"{subject} is damaged: {key} in {objects.location} {fault}. "
        "Restore that file from a backup. Other runs are not affected."
    )


def _first_line(body: bytes) -> bytes:
    return f'{{"checksum": "{checksum(body)}",'.encode()
