"""What a report is made of. Sections yield these blocks, and each renderer draws all of them.

Every string here may hold users' text. A renderer escapes it, so a section never does.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clustergate.report.charts import Band, Strip
from clustergate.report.verdicts import NEUTRAL, Look


class Banner(NamedTuple):
    """The few words that a reader meets first. A report's first block is one."""

    headline: str
    detail: str = ""
    look: Look = NEUTRAL
    gate_line: str = ""
    about: Sequence[str] = ()


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str
    quiet: bool = False


class Caption(NamedTuple):
    """How to read a chart. It is left out wherever charts are."""

    text: str


class PageOnly(NamedTuple):
    """Blocks for reference, which only a page has room for."""

    blocks: Sequence["Block"]


class Facts(NamedTuple):
    """Sentences, each after its label."""

    pairs: Sequence[tuple[str, str]]
    quiet: bool = False


class Passages(NamedTuple):
    """Labelled texts that are shown as they were written, line breaks included."""

    pairs: Sequence[tuple[str, str]]
    # Texts to compare them with, which a page sets alongside.
    beside: Sequence[tuple[str, str]] = ()


class TableRow(NamedTuple):
    cells: Sequence[str]
    note: str = ""
    look: Look | None = None


class Listing(NamedTuple):
    """A table. A `timeline` has its newest row first, and a terminal ends on that row."""

    headers: Sequence[str]
    rows: Sequence[TableRow]
    timeline: bool = False


class Item(NamedTuple):
    """One named thing with its figure, such as a rule, a metric, a cluster or a case."""

    title: str
    figure: str = ""
    body: Sequence["Block"] = ()
    strip: Strip | None = None
    look: Look | None = None
    # A decision's state and reasons, as scripts match them.
    outcome: str = ""
    # On a page, whether the body is shown at first. None where it cannot be folded.
    unfolded: bool | None = None


class Strips(NamedTuple):
    """Groups of items whose strips share an axis. `subject` says what the items are."""

    subject: str
    groups: Sequence[Sequence[Item]]


class Card(NamedTuple):
    """Blocks that belong together."""

    blocks: Sequence["Block"]
    title: str = ""
    look: Look | None = None


Block = (
    Banner
    | Heading
    | Paragraph
    | Caption
    | PageOnly
    | Facts
    | Passages
    | Listing
    | Item
    | Strips
    | Card
    | Band
)
# A report's sections, from the one that matters most to the one that matters least.
Outline = Sequence[Sequence[Block]]
