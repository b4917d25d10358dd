"""One metric over the stored runs."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.metric_rows import overall_row
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.result import History
from clustergate.analysis.sources import load_stored
from clustergate.api.storing import newest
from clustergate.model.errors import ClustergateError
from clustergate.model.options import Keywords
from clustergate.model.results import HistoryPoint
from clustergate.read.yaml_files import PolicySource
from clustergate.store.errors import is_outage
from clustergate.store.runs import open_store


def history(
    metric: str,
    name: str | None = None,
    *,
    last: int | None = None,
    policy: PolicySource | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[Keywords],
) -> History:
    """A metric's estimate and interval in each stored run, oldest first.

    `name` keeps the runs of one name, and `last` the newest few. `policy` supplies declared
    metrics, the confidence level and the weighting. A run without a figure says why; when no run
    has one, that is an error. `.to_polars()` gives a frame, and `.plot()` the band over time.
    """
    request = CheckedRequest.of(policy, keywords, decides=False)
    options = request.options
    store = open_store(options.store)
    entries = newest(store.catalog().select(name), last)
    # Declarations may point the metric at any column.
    wanted = None if policy or options.ranges else [metric]
    points, reason = [], None
    for entry in entries:
        point = partial(HistoryPoint, run_id=entry.run_id, time=entry.time)
        try:
            run = load_stored(store, entry, options, wanted)
            analysis = Analysis([run], request)
            points.append(
                point(name=run.name, result=overall_row(analysis, analysis.metric(metric)))
            )
        except ClustergateError as error:
            if is_outage(error):
                raise
            points.append(point(name=store.name_of(entry), result=None, error=str(error)))
            reason = error if entry.finished or reason is None else reason
        if progress:
            progress(len(points), len(entries))
    if reason and not any(point.result for point in points):
        raise reason
    return History(metric, tuple(points))
