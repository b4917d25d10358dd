"""Systems in order, with the ranks that each may hold and the tests behind them."""

from collections.abc import Iterator

from clustergate.model.formatting import counted, format_interval, format_value
from clustergate.model.ranks import RankDocument, RankedSystem
from clustergate.report import wording
from clustergate.report.blocks import (
    Banner,
    Block,
    Card,
    Heading,
    Item,
    Listing,
    Outline,
    PageOnly,
    Paragraph,
    Strips,
    TableRow,
)
from clustergate.report.charts import Estimate, Scale, Strip
from clustergate.report.text import name

# More pairs than this would push the ranking itself off a screen.
_MOST_PAIRS_OFF_A_PAGE = 15
_LEAST_P = 0.0001


def outline(ranking: RankDocument) -> Outline:
    rows = [_row(ranking, system) for system in ranking.systems]
    pairs: list[Block] = [Heading("Pairs"), _pairs(ranking)]
    notes = [Paragraph(f"Note: {note}") for note in ranking.notes]
    return [
        [_banner(ranking)],
        [Listing(["Rank", "System", "Estimate"], rows), PageOnly([chart(ranking)])],
        [Card(notes)] if notes else [],
        pairs if len(ranking.pairs) <= _MOST_PAIRS_OFF_A_PAGE else [PageOnly(pairs)],
    ]


def chart(ranking: RankDocument) -> Strips:
    """Every system on one scale, against the leader's estimate."""
    readings = [Estimate(system.estimate, system.lower, system.upper) for system in ranking.systems]
    scale = Scale.around((value for each in readings for value in each), ranking.unit, False)
    items = [
        Item(
            f"{name(system.name)} (rank {_ranks(system)})",
            _figure(ranking, system),
            strip=Strip(scale, reading, reference=readings[0].estimate),
        )
        for system, reading in zip(ranking.systems, readings, strict=True)
    ]
    return Strips("System", [items])


def _banner(ranking: RankDocument) -> Banner:
    leaders = [name(system.name) for system in ranking.systems if system.best_rank == 1]
    if not any(pair.different for pair in ranking.pairs):
        finding = "no two systems are shown to differ"
    elif ranking.systems[0].worst_rank == 1:
        finding = f"{leaders[0]} is first"
    else:
        finding = f"{wording.first_of(leaders)} could be first"
    return Banner(f"Ranking by {name(ranking.metric)}", finding, about=list(_about(ranking)))


def _about(ranking: RankDocument) -> Iterator[str]:
    yield wording.joined(
        counted(len(ranking.systems), "system"),
        wording.suite_size(ranking.cases, ranking.clusters),
        ranking.description,
        f"{'lower' if ranking.lower_is_better else 'higher'} is better",
        ranking.weighting == "cluster" and "every cluster counts alike",
    )
    yield (
        f"The ranks hold together with {wording.percent(ranking.confidence_level)} confidence. "
        "They come from paired tests, so two systems may differ although their intervals overlap."
    )


def _pairs(ranking: RankDocument) -> Listing:
    rows = [
        [
            name(pair.first),
            name(pair.second),
            format_value(pair.difference, ranking.unit, difference=True),
            f"{pair.p_value:.2g}" if pair.p_value >= _LEAST_P else f"< {_LEAST_P:.4f}",
            "yes" if pair.different else "no",
        ]
        for pair in ranking.pairs
    ]
    headers = ["System", "Against", "Difference", "p", "Shown better"]
    return Listing(headers, list(map(TableRow, rows)))


def _ranks(system: RankedSystem) -> str:
    best, worst = system.best_rank, system.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


def _figure(ranking: RankDocument, system: RankedSystem) -> str:
    interval = format_interval(system.lower, system.upper, ranking.unit)
    return f"{format_value(system.estimate, ranking.unit)} {interval}"


def _row(ranking: RankDocument, system: RankedSystem) -> TableRow:
    gaps = wording.joined(
        f"{counted(system.missing, 'case')} with a missing result, counted as the worst",
        system.observed_estimate is not None
        and f"{format_value(system.observed_estimate, ranking.unit)} on the rest",
    )
    cells = [_ranks(system), name(system.name), _figure(ranking, system)]
    return TableRow(cells, gaps if system.missing else "")
