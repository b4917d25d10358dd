"""JSON and JSONL text to Python values, with errors that name the line."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from clustergate.model.errors import InputError, quoted

Record = dict[str, Any]
Batch = tuple[list[Record], Sequence[int]]
# Small enough that a batch's Python objects stay in the processor's cache.
_BATCH_BYTES = 2**20
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_TOO_DEEP = "JSON nested past the limit of about 1,000 levels. Flatten or remove that value"
_ENCODER = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


@lru_cache(maxsize=16)
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def encode(value: object) -> str:
    try:
        return _ENCODER.encode(value).decode()
    except RecursionError:
        raise InputError(f"{_TOO_DEEP}.") from None


def decode(data: bytes, origin: str, shape: Any = Any, first_line: int = 1) -> Any:
    """One JSON value. A TypedDict `shape` lets the parser skip other keys; it checks nothing."""
    try:
        return _decoder(shape).decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return _decode_as_python_writes(data, origin, first_line)


def _decode_as_python_writes(data: bytes, origin: str, first_line: int) -> Any:
    """Python's parser takes NaN and half an emoji, and says where a fault lies."""
    try:
        value = json.loads(data, strict=False)
        if _ESCAPED_SURROGATE.search(data):
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value
    except json.JSONDecodeError as error:
        text = error.doc.rstrip()
        line = first_line + text.count("\n", 0, error.pos)
        if error.pos >= len(text) or error.msg.startswith("Unterminated"):
            problem = "the JSON is cut short. Finish the job that writes it, or copy it again"
        else:
            near = quoted(text[error.pos : error.pos + 20])
            problem = f"not valid JSON at column {error.colno}, {near}: {error.msg}. Correct it"
    except RecursionError:
        line, problem = first_line, _TOO_DEEP
    except ValueError as error:
        line, problem = first_line, f"not valid JSON ({str(error).partition(':')[0]}). Correct it"
    raise InputError(f"{origin}: line {line}: {problem}.")


def batches(data: bytes, origin: str, shape: Any = Record) -> Iterator[Batch]:
    """The objects of a JSONL text, some thousands at a time, with their line numbers."""
    text, line = io.BytesIO(data), 1
    while lines := text.readlines(_BATCH_BYTES):
        try:
            batch: Batch = list(map(_decoder(shape).decode, lines)), range(line, line + len(lines))
        except (msgspec.DecodeError, RecursionError):
            batch = _line_by_line(lines, line, origin, shape)
        yield batch
        line += len(lines)


def _line_by_line(lines: list[bytes], first: int, origin: str, shape: Any) -> Batch:
    records, numbers = [], []
    for number, line in enumerate(lines, first):
        # Files joined end to end keep their byte-order marks.
        if text := line.removeprefix(b"\xef\xbb\xbf").strip():
            record = decode(text, origin, shape, number)
            records.append(require_object(record, f"{origin}: line {number}"))
            numbers.append(number)
    return records, numbers


def require_object(value: object, place: str) -> Record:
    if not isinstance(value, dict):
        raise InputError(
            f"{place}: {quoted(encode(value))} is not a JSON object. Write each case as one, such "
            'as {"id": "a", "passed": true}.'
        )
    return value


def first_record(data: bytes, origin: str) -> Record:
    for number, line in enumerate(io.BytesIO(data), 1):
        for record in _line_by_line([line], number, origin, Record)[0]:
            return record
    return {}
