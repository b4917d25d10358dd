"""Bytes as people save them, to UTF-8."""

import codecs

_BLOCK = 2**16


def to_utf8(data: bytes) -> bytes | None:
    """UTF-8 without a byte-order mark, or None where the bytes are not text."""
    if not _is_utf8(data):
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"]).best()
        if match is None:
            return None
        data = str(match).encode()
    return None if _has_many_nulls(data) else data.removeprefix(codecs.BOM_UTF8)


def _has_many_nulls(data: bytes) -> bool:
    """UTF-16 and binary files are full of them, and can pass for UTF-8. Text may have a stray."""
    top = data[:_BLOCK]
    return 20 * top.count(0) > len(top)


def _is_utf8(data: bytes) -> bool:
    """The clean file's fast path. Blocks keep it from holding the text a second time."""
    starts = () if data.isascii() else range(0, len(data), _BLOCK)
    blocks = (data[start : start + _BLOCK] for start in starts)
    try:
        for _ in codecs.iterdecode(blocks, "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return not _has_many_nulls(data)
