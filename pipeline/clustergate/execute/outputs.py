"""What a call returned or raised, as text that can be stored, and the way back."""

from decimal import Decimal
from traceback import format_exception_only
from typing import Any, NoReturn

import msgspec

from clustergate.model.config import NOT_JSON

_LONGEST_ERROR = 1000
# Scoring and reports walk an output by recursion.
_DEEPEST = 100
_SCALARS = {str, int, float, bool, type(None), Decimal}
# msgspec would write these in Base64, in which no check could find a word.
_BINARY = (bytes, bytearray, memoryview)
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def output_json(output: Any) -> bytes:
    """The output as JSON. A stray object inside it costs only its own place."""
    plain = _plain(output.decode() if isinstance(output, bytes) else output, 0)
    if isinstance(plain, str) and plain.startswith(NOT_JSON):
        raise TypeError(f"the output is of type {type(output).__name__}, which is not JSON")
    return _ENCODER.encode(plain)


def _plain(value: Any, depth: int) -> Any:
    if depth >= _DEEPEST:
        raise ValueError(f"the output is nested more than {_DEEPEST} levels deep")
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {_plain(key, depth): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, _BINARY):
        return NOT_JSON + repr(value)
    built = msgspec.to_builtins(value, builtin_types=(*_BINARY, Decimal), enc_hook=_converted)
    return _plain(built, depth)


def _converted(value: Any) -> Any:
    """Pydantic models, NumPy and PyTorch values, and subclasses of `str`."""
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str.__str__(value) if isinstance(value, str) else NOT_JSON + repr(value)


class NotJSON:
    """What a judge gets for a stray object. Its `repr` might be judged harmless, so use raises."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("that part of the output is not JSON. Have the system return it as text.")

    __repr__ = __eq__ = __bool__ = __len__ = __iter__ = _refuse


def guarded(value: Any) -> Any:
    """Decoded JSON, with a `NotJSON` in the place of each stray object."""
    if isinstance(value, dict):
        return {key: guarded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [guarded(item) for item in value]
    return NotJSON() if isinstance(value, str) and value.startswith(NOT_JSON) else value


def error_text(error: BaseException) -> str:
    """`ValueError: its message`, of bounded length and valid Unicode."""
    text = "".join(format_exception_only(error)).strip()
    return text[:_LONGEST_ERROR].encode(errors="backslashreplace").decode()
