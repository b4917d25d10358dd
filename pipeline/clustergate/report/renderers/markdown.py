"""Blocks as Markdown that fits a pull-request comment, with users' text kept as text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from clustergate.report import blocks
from clustergate.report.renderers.prose import LEFT_OUT, code_spans, excerpt
from clustergate.report.text import plain, upright
from clustergate.report.wording import joined

# GitHub takes 65,536 characters. The rest is for saying what was cut.
_MOST_BYTES = 63_000
_LONGEST_PASSAGE = 500
_MARKUP = re.compile(
    r"""(?P<interval>\[[0-9a-z .%+-]+,\ [0-9a-z .%+-]+\](?![(\[:]))  # safe as it stands
    | [\\`*\[\]|~$<>&@\#]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is no emphasis
    | :(?=//) | (?<=www)\.  # what would become a link
    """,
    re.VERBOSE,
)
_LIST_OR_RULE = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=]))")
# A zero-width space stops a mention, or a reference to an issue, from notifying anybody.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}


def render(outline: blocks.Outline) -> str:
    """Each section may take half of the room that those before it left."""
    room, kept = _MOST_BYTES, []
    for section in outline:
        floor = room // 2
        for line in _draw(section, None):
            if room - len(line.encode()) <= floor:
                kept += ["", f"_{LEFT_OUT}_"]
                break
            room -= len(line.encode()) + 1
            kept.append(line)
        kept.append("")
    return re.sub("\n{3,}", "\n\n", "\n".join(kept)).strip() + "\n"


def _draw(section: Iterable[blocks.Block], indent: str | None) -> Iterator[str]:
    """`indent` is that of the list that the blocks stand in, or None outside any list."""
    bullet, deeper = f"{indent or ''}- ", f"{indent or ''}  "
    for block in section:
        match block:
            case blocks.Banner(headline, detail, look, gate_line, about):
                yield from (f"## {look.emoji} {_text(headline)}", "")
                yield joined(gate_line and f"**{gate_line}**", _sentence(detail))
                yield from ("", "<br>".join(map(_sentence, about)))
            case blocks.Heading(text):
                yield from ("", f"### {_text(text)}", "")
            case blocks.Paragraph(text):
                line = _sentence(text)
                yield from ("", line, "") if indent is None else [bullet + line]
            case blocks.Facts(pairs):
                yield from (f"{bullet}**{label}:** {_prose(text)}" for label, text in pairs)
            case blocks.Passages(pairs, beside):
                for label, text in (*pairs, *beside):
                    lines = excerpt(text, _LONGEST_PASSAGE).split("\n")
                    yield f"{bullet}{_sentence(label)}: {'<br>'.join(map(_text, lines))}"
            case blocks.Listing(headers, rows):
                yield from _table([*headers, ""], ([*row.cells, row.note] for row in rows))
            case blocks.Item(title, figure, body, _, look, outcome):
                head = f"{look.emoji} " if look else ""
                head += f"**{_text(title).strip() or '·'}**: "
                yield bullet + head + joined(outcome or (look and look.words), _text(figure))
                yield from _draw(body, deeper)
            case blocks.Strips(subject, groups):
                # Every group's first row comes first, so that slices give way in a cut.
                items = [group[0] for group in groups] + [i for group in groups for i in group[1:]]
                yield from _table((subject, "Estimate", "Details"), map(_cells, items))
            case blocks.Card(inner, title, look):
                if title:
                    yield from ("", f"#### {_text(title)}", "")
                lead = 1 if look and not title else len(inner)
                yield from _draw(inner[:lead], "")
                yield from _draw(inner[lead:], deeper)


def _cells(item: blocks.Item) -> list[str]:
    details = (block.text for block in item.body if isinstance(block, blocks.Paragraph))
    return [item.title, item.figure, joined(item.outcome, *details)]


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield from ("", f"| {' | '.join(map(_text, headers))} |", "| --- " * len(headers) + "|")
    yield from (f"| {' | '.join(map(_text, row))} |" for row in rows)
    yield ""


def _text(value: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return match["interval"] or _ENTITIES.get(match[0], f"\\{match[0]}")

    return upright(_MARKUP.sub(escape, plain(value)))


def _prose(text: str) -> str:
    pieces = code_spans(plain(text))
    return "".join(f"`{piece}`" if is_code else _text(piece) for piece, is_code in pieces)


def _sentence(text: str) -> str:
    """Prose at the start of a line, where it could open a list."""
    return _LIST_OR_RULE.sub(r"\g<0>\\", _prose(text).lstrip())
