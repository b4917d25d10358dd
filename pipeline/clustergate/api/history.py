"""One metric over many runs."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.dating import Times
from clustergate.analysis.metric_rows import overall_row
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.result import History
from clustergate.analysis.series import in_time_order, select
from clustergate.api.storing import newest
from clustergate.model.errors import ClustergateError, UnfinishedRunError, is_outage
from clustergate.model.options import Keywords
from clustergate.model.results import HistoryPoint
from clustergate.read.yaml_files import PolicySource
from clustergate.store.runs import open_store


def history(
    metric: str,
    name: Any = None,
    *,
    sources: Any = None,
    runs_by: str | None = None,
    time_from: str | None = None,
    time: Times = None,
    last: int | None = None,
    policy: PolicySource | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[Keywords],
) -> History:
    """A metric's estimate and interval in each run, oldest first.

    The runs are the stored ones, those of one `name`, or `sources` as `backfill` takes them, which
    may stand in the name's place unless they are one word. `last` keeps the newest few. `policy`
    supplies declared metrics, the confidence level and the weighting.

    A run without a figure says why; when no run has one, that is an error. `.to_polars()` gives a
    frame, and `.plot()` the band over time.
    """
    if sources is None and not isinstance(name, str | None):
        sources, name = name, None
    request = CheckedRequest.of(policy, keywords, decides=False)
    store = open_store(request.options.store)
    points, reason = [], None
    with select(sources, name, request.options, store.catalog(), runs_by, time_from, time) as found:
        members = newest(in_time_order(found), last)
        for member in members:
            point = partial(
                HistoryPoint,
                run_id=member.run_id,
                time=member.time,
                source=member.source,
            )
            try:
                run = member.load(store, request.options, [metric, *request.wanted])
                analysis = Analysis([run], request)
                result = overall_row(analysis, analysis.metric(metric))
                points.append(point(name=run.name, result=result))
            except ClustergateError as error:
                if is_outage(error):
                    raise
                points.append(point(name=member.name_in(store), result=None, error=str(error)))
                reason = reason if reason and isinstance(error, UnfinishedRunError) else error
            if progress:
                progress(len(points), len(members))
    if reason and not any(point.result for point in points):
        raise reason
    return History(metric, tuple(points))
