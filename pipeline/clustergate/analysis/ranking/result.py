"""What `rank` returns."""

from typing import TYPE_CHECKING

from clustergate.analysis.result import Report
from clustergate.model.ranks import RankDocument, RankedPair, RankedSystem
from clustergate.report.blocks import Outline
from clustergate.report.sections import ranks

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Ranking(Report):
    """Several systems on one suite, best first. It decides nothing."""

    def __init__(self, document: RankDocument) -> None:
        self._found = document

    @property
    def systems(self) -> tuple[RankedSystem, ...]:
        """Each system's figure, interval, and best and worst rank."""
        return self._found.systems

    @property
    def pairs(self) -> tuple[RankedPair, ...]:
        """The test of every two systems."""
        return self._found.pairs

    @property
    def notes(self) -> tuple[str, ...]:
        return self._found.notes

    def to_polars(self) -> "pl.DataFrame":
        """A row for each system."""
        import polars as pl

        frame = pl.DataFrame(self.systems)
        return frame.select(pl.lit(self._found.metric).alias("metric"), pl.all())

    def plot(self) -> "Figure":
        """The leading systems' intervals on one scale, as a figure."""
        from clustergate.report.renderers import plots

        return plots.render([[ranks.chart(self._found)]])

    def _outline(self) -> Outline:
        return ranks.outline(self._found)

    def _document(self) -> RankDocument:
        return self._found
