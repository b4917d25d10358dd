"""Bytes as people save them, to UTF-8."""

import codecs

_BLOCK = 2**16


def to_utf8(data: bytes) -> bytes | None:
    """UTF-8 without a byte-order mark, or None where the bytes are not text."""
    if not _is_utf8(data):
        from bs4 import UnicodeDammit

        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        data = (text or "").encode()
    return None if b"\0" in data[:16] else data.removeprefix(codecs.BOM_UTF8)


def _is_utf8(data: bytes) -> bool:
    """Whether there is nothing to convert. Decoded whole, a file takes four times its size."""
    blocks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
    try:
        return data.isascii() or all(codecs.iterdecode(blocks, "utf-8"))
    except UnicodeDecodeError:
        return False
