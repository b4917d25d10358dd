"""How large and how deep an input may be. The manual's page on inputs states each of these."""

from typing import NamedTuple

MEGABYTE = 2**20

LINE_BYTES = 64 * MEGABYTE
JSON_DOCUMENT_BYTES = 4096 * MEGABYTE
ROWS = 100_000_000
COLUMNS = 5_000
# Cases that a log promises but lacks. Each becomes a row.
ABSENT_ROWS = 1_000_000
OBJECT_DEPTH = 100
# An object with more keys than this is a lookup table, such as labels by document, not columns.
OBJECT_KEYS = 500
SHEET_CELLS = 20_000_000

YAML_BYTES = 256 * 1024
YAML_DEPTH = 32


class Expansion(NamedTuple):
    """Past the free allowance: a multiple of the archive's size, up to `most` bytes."""

    ratio: int
    most: int


FREE_EXPANSION_BYTES = 256 * MEGABYTE
GZIP = Expansion(200, 4096 * MEGABYTE)
ZIP_MEMBER = Expansion(200, 1024 * MEGABYTE)
# Members are read one at a time, and an agent's transcripts repeat themselves a great deal.
ZIP = Expansion(1000, 2**20 * MEGABYTE)


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"
