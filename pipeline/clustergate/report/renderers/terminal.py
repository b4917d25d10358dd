"""Blocks as lines of text. Sentences wrap; a figure or a decision never does."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from clustergate.model.states import Action
from clustergate.report import blocks
from clustergate.report.renderers.prose import excerpt, glue_intervals
from clustergate.report.text import SEPARATOR, plain
from clustergate.report.wording import joined

_NARROWEST, _WIDEST = 80, 100
_LONGEST_PASSAGE = 500
_BOLD, _DIM = "1", "2"
_TONES = {"pass": "1;32", "fail": "1;31", "open": "1;33", "review": "1;35", "plain": _BOLD}
# A line's text, and the code of its colour.
_Line = tuple[str, str]
_GAP = "", ""


def render(outline: blocks.Outline, colour: bool) -> str:
    """The last section comes first, since it is the end of the output that stays on screen."""
    lines = [line for section in reversed(outline) for line in (*_draw(section, ""), _GAP)]
    texts = (f"\x1b[{code}m{text}\x1b[0m" if colour and code else text for text, code in lines)
    paragraphs = (paragraph.strip("\n") for paragraph in "\n".join(texts).split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. No cell is cut or wrapped, so an id can be copied whole."""
    from rich.cells import cell_len

    cells = [[plain(cell) for cell in row] for row in [headers, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    )


def _draw(section: Iterable[blocks.Block], indent: str) -> Iterator[_Line]:
    for block in section:
        match block:
            case blocks.Banner(headline, detail, look, gate_line, about):
                for line in about:
                    yield from _wrapped(line, indent)
                yield from _wrapped(joined(headline, detail), indent, _BOLD)
                yield gate_line, _TONES["fail" if Action.BLOCK in gate_line else look.tone]
            case blocks.Heading(text):
                yield from _wrapped(text, indent, _BOLD)
            case blocks.Paragraph(text, quiet):
                yield from _wrapped(text, indent, _DIM if quiet else "")
            case blocks.Facts(pairs):
                for label, text in pairs:
                    yield from _wrapped(text, indent, label=f"{label}: ")
            case blocks.Passages(pairs, beside):
                for label, text in (*pairs, *beside):
                    first, *rest = excerpt(text, _LONGEST_PASSAGE).split("\n")
                    yield from _wrapped(first or '""', indent, label=f"{plain(label)}: ")
                    yield from (line for part in rest for line in _wrapped(part, f"{indent}  "))
            case blocks.Listing():
                yield from _listing(block)
            case blocks.Item():
                yield from _item(block, indent)
            case blocks.Strips(_, groups):
                for group in groups:
                    yield from (_GAP, *_draw(group, indent), _GAP)
            case blocks.Card(inner, title, look):
                # A card with a look is about its first block, which the others explain.
                head = [blocks.Heading(title)] if title else inner[:1] if look else []
                yield from _draw(head, indent)
                yield from _draw(inner[bool(look and not title) :], indent + "  " * bool(head))
                yield _GAP


def _item(item: blocks.Item, indent: str) -> Iterator[_Line]:
    style = _TONES[item.look.tone] if item.look else _BOLD
    head = f"{indent}{item.title}" + (f": {item.outcome}" if item.outcome else "")
    figure = item.figure + (f"  <- {item.look.words}" if item.look and not item.outcome else "")
    if item.outcome or len(head) + 2 + len(figure) > _width():
        yield from ((plain(head), style), (plain(f"{indent}  {figure}"), _BOLD))
    else:
        yield plain(f"{head}  {figure}").rstrip(), style
    yield from _draw(item.body, f"{indent}  ")


def _listing(listing: blocks.Listing) -> Iterator[_Line]:
    rows = listing.rows[::-1] if listing.timeline else listing.rows
    header, *lines = table(listing.headers, [row.cells for row in rows]).split("\n")
    yield header, ""
    for row, line in zip(rows, lines, strict=True):
        yield line, _TONES[row.look.tone] if row.look else ""
        yield from _wrapped(row.note, "  ")


def _width() -> int:
    return min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)


def _wrapped(text: str, indent: str, style: str = "", label: str = "") -> list[_Line]:
    """A dotted list breaks at its dots where it can. No later line starts at the margin."""
    width, hanging, parts = _width(), f"{indent}  " if label or not indent else indent, [""]
    for fact in glue_intervals(plain(text), "\0").split(SEPARATOR):
        if parts[-1] and len(f"{hanging}{parts[-1]}{SEPARATOR}{fact}") <= width:
            parts[-1] += SEPARATOR + fact
        else:
            parts.append(fact)
    lines: list[str] = []
    for part in parts:
        lines += textwrap.wrap(
            part,
            width,
            initial_indent=hanging if lines else indent + label,
            subsequent_indent=hanging,
            break_on_hyphens=False,
            break_long_words=False,
        )
    return [(line.replace("\0", " "), style) for line in lines]
