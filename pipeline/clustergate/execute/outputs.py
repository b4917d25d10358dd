"""What a call returned or raised, as text that can be stored."""

from traceback import format_exception_only
from typing import Any

import msgspec

_LONGEST_ERROR = 1000
# Scoring and reports walk an output by recursion.
_DEEPEST = 100


def _converted(value: Any) -> Any:
    """Pydantic models, NumPy and PyTorch values, and subclasses of `str`."""
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"the output is of type {type(value).__name__}, which is not JSON")


def _converted_or_described(value: Any) -> Any:
    try:
        return _converted(value)
    except TypeError:
        return repr(value)


_STRICT = msgspec.json.Encoder(enc_hook=_converted, decimal_format="number")
_LENIENT = msgspec.json.Encoder(enc_hook=_converted_or_described, decimal_format="number")


def output_json(output: Any) -> bytes:
    """The output as JSON. A stray object inside it costs only its own place, as its `repr`."""
    if isinstance(output, bytes):
        output = output.decode()
    text = (_LENIENT if isinstance(output, dict | list | tuple) else _STRICT).encode(output)
    if len(text) > 2 * _DEEPEST and text.count(b"[") + text.count(b"{") > _DEEPEST:
        _refuse_deep_nesting(msgspec.json.decode(text))
    return text


def _refuse_deep_nesting(value: Any) -> None:
    level = [value]
    for _ in range(_DEEPEST):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
        ]
    if level:
        raise ValueError(f"the output is nested more than {_DEEPEST} levels deep")


def error_text(error: BaseException) -> str:
    """`ValueError: its message`, of bounded length and valid Unicode."""
    text = "".join(format_exception_only(error)).strip()
    return text[:_LONGEST_ERROR].encode(errors="backslashreplace").decode()
