"""How large and how deep an input may be. The manual's page on inputs states each of these."""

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

YAML_BYTES = MEGABYTE
YAML_DEPTH = 32

# Any archive may expand this far. Past it, the ratio applies, up to a ceiling for each kind.
FREE_EXPANSION_BYTES = 256 * MEGABYTE
EXPANSION_RATIO = 200
GZIP_BYTES = 4096 * MEGABYTE
MEMBER_BYTES = 1024 * MEGABYTE


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"
