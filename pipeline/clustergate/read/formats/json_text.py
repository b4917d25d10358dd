"""JSON and JSONL text to Python values, with errors that name the line."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, TypedDict

import msgspec

from clustergate.model.errors import InputError, quoted

Record = dict[str, Any]
Batch = tuple[list[Record], Sequence[int]]
# So little is parsed at a time that its objects are gone before Python's collector looks at them.
_BATCH_BYTES = 2**17
_LARGE_BYTES = 2**20
_OUTLINE = list[msgspec.Raw] | dict[str, msgspec.Raw]
_LONG_LIST_DEPTH = 4
_LIST_OF_ROWS = re.compile(rb"\[\s*+[\[{]")
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_TOO_DEEP = "JSON nested past the limit of about 1,000 levels. Flatten or remove that value"
_ENCODER = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


@lru_cache(maxsize=16)
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def only(*keys: str) -> Any:
    """The shape of an object of which the parser may skip every other key."""
    return TypedDict("Shape", dict.fromkeys(keys, Any), total=False)  # type: ignore[operator]


def encode(value: object) -> str:
    return encode_each([value])[0].decode()


def encode_each(values: Iterable[object]) -> list[bytes]:
    try:
        return list(map(_ENCODER.encode, values))
    except RecursionError:
        raise InputError(f"{_TOO_DEEP}.") from None


def decode(data: bytes, origin: str, shape: Any = Any, first_line: int = 1) -> Any:
    """One JSON value. A `shape` only saves work: it checks nothing."""
    try:
        return _decoder(shape).decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return _decode_as_python_writes(bytes(data), origin, first_line)


class LongList(list[Any]):
    """A list that holds its items as text, and parses each when it is looked at.

    A large document parsed whole is millions of objects, and Python's collector would spend most
    of the read on walking them.
    """

    origin = ""

    def __getitem__(self, index: Any) -> Any:
        return decode(super().__getitem__(index), self.origin)

    def __iter__(self) -> Iterator[Any]:
        return items(self)


def items(values: list[Any], shape: Any = Any) -> Iterator[Any]:
    """The items of any list of a document. A `shape` saves parsing what the caller ignores."""
    if not isinstance(values, LongList):
        return iter(values)
    texts = list.copy(values)
    step = 1 + _BATCH_BYTES // 8 * len(texts) // sum(map(len, texts))
    pieces = (b"[%b]" % b",".join(texts[at : at + step]) for at in range(0, len(texts), step))
    return chain.from_iterable(decode(piece, values.origin, list[shape]) for piece in pieces)


def parse_document(data: Any, origin: str, depth: int = 0) -> Any:
    """One JSON value, in which the lists that take up much of a large file are `LongList`s."""
    is_large = len(data) > _LARGE_BYTES and depth < _LONG_LIST_DEPTH
    outline = decode(data, origin, _OUTLINE if is_large and _LIST_OF_ROWS.search(data) else Any)
    if isinstance(outline, dict) and isinstance(next(iter(outline.values()), None), msgspec.Raw):
        if max(map(len, outline.values())) <= _LARGE_BYTES:
            outline.clear()  # Cases keyed by id, say, whose outline is as large as they are.
            return decode(data, origin)
        return {key: parse_document(text, origin, depth + 1) for key, text in outline.items()}
    if isinstance(outline, list) and outline and isinstance(outline[0], msgspec.Raw):
        outline = LongList(outline)
        outline.origin = origin
    return outline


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


def batches(
    data: bytes, origin: str, shape: Any = Record, size: int = _BATCH_BYTES
) -> Iterator[Batch]:
    """The objects of a JSONL text, about `size` bytes at a time, with their line numbers."""
    text, line = io.BytesIO(data), 1
    while lines := text.readlines(size):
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
