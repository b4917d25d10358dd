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
    return None if b"\0" in data[:_BLOCK] else data.removeprefix(codecs.BOM_UTF8)


def _is_utf8(data: bytes) -> bool:
    """The clean file's fast path. Blocks keep it from holding the text a second time."""
    view = memoryview(data)
    blocks = (view[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
    try:
        for _ in codecs.iterdecode(blocks, "utf-8"):  # type: ignore[arg-type]
            pass
    except UnicodeDecodeError:
        return False
    return b"\0" not in data[:_BLOCK]
