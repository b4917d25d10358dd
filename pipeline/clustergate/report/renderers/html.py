"""Blocks as HTML: whole pages that load nothing, and fragments of them for notebooks."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from clustergate.report.blocks import Outline
from clustergate.report.charts import Mark
from clustergate.report.renderers.prose import LEFT_OUT, code_spans, excerpt, glue_intervals
from clustergate.report.text import plain, plain_lines, upright

if TYPE_CHECKING:
    from jinja2 import Environment

# A page stays under 2 MB. The rest is for the blocks that overstep their section's share.
_MOST_BYTES = 1_500_000
_LONGEST_PASSAGE = 10_000


def render(outline: Outline, whole: bool = True) -> str:
    drawing = _Drawing()
    sections = [drawing.section(blocks) for blocks in outline]
    page = _environment().get_template("page.html")
    return page.render(banner=outline[0][0], sections=sections, whole=whole)


class _Drawing:
    """Draws blocks while there is room. Each section may take half of what is left."""

    def __init__(self) -> None:
        self._macros = _environment().get_template("blocks.html").module
        self._room, self._floor, self._cut = _MOST_BYTES, 0, False

    def section(self, blocks: Iterable[object]) -> Markup:
        self._floor, self._cut = self._room // 2, False
        drawn = self._draw(blocks)
        return drawn + Markup('<p class="quiet">{}</p>').format(_prose(LEFT_OUT)) * self._cut

    def _draw(self, blocks: Iterable[object], macro: Callable[..., str] | None = None) -> Markup:
        """Each block by the macro named after its class, which calls back for those inside it."""
        drawn = []
        for block in blocks:
            if (room := self._room) <= self._floor:
                self._cut = True
                break
            drawn.append((macro or getattr(self._macros, type(block).__name__))(block, self._draw))
            self._room = room - len(drawn[-1].encode())
        return Markup().join(drawn)


def _prose(sentence: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if is_code else upright(piece)
        for piece, is_code in code_spans(glue_intervals(plain(sentence), "\xa0"))
    )


def _path(mark: Mark) -> str:
    """A dot is the round cap on a line of no length, which stays round as the chart stretches."""
    points = [f"{x * 1000:.1f} {(1 - y) * 1000:.1f}" for x, y in mark.points]
    return "".join(f"M{p}h0" for p in points) if mark.shape == "dots" else f"M{'L'.join(points)}"


def _finalize(value: Any) -> str:
    """Escaping leaves control characters alone, so every value passes through this as well."""
    return value if isinstance(value, Markup) else upright(plain_lines(str(value)))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    environment.filters |= {
        "prose": _prose,
        "path": _path,
        "percent": "{:.2%}".format,
        # For text that sets its own direction.
        "verbatim": lambda text: escape(plain_lines(excerpt(text, _LONGEST_PASSAGE))),
    }
    return environment
