"""The scores behind a measurement, one for each try at a case in each run."""

import numpy as np
import polars as pl

from clustergate.analysis.measurement import Measurement
from clustergate.metrics import Metric
from clustergate.model.cases import GROUP, ID, REPLICATE
from clustergate.reduce.rows import Stance, score_rows
from clustergate.reduce.suite import Suite


class Tries:
    """Reads each metric's rows once, however many slices ask for them."""

    def __init__(self) -> None:
        self._rows: dict[tuple[Metric, int], pl.DataFrame] = {}

    def of(self, measurement: Measurement) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The cases that it counts, and their tries.

        A case has its `id`, `group_id`, `cluster` and whether it, or a try of the candidate's, is
        `missing`; `baseline_lacks` says the same of the baselines' tries. A try has its `case` by
        position among those, `run` (0, or a baseline's number), `replicate` and `score`.
        """
        suite, counted = measurement.suite, measurement.selection.cases
        counted = counted.only(counted.eligible)
        positions = counted.positions
        place = np.full(len(suite), -1)
        place[positions] = np.arange(len(positions))
        runs = range(len(suite.sides) if len(counted.sides) > 1 else 1)
        tries = pl.concat(self._of_run(suite, measurement.metric, run) for run in runs)
        cases = pl.select(
            pl.lit(suite.ids.gather(positions)).alias(ID),
            pl.lit(None if suite.groups is None else suite.groups.gather(positions)).alias(GROUP),
            cluster=positions if counted.clusters is None else counted.clusters,
            missing=~counted.observed | (counted.sides[0].lost > 0),
            baseline_lacks=counted.sides[-1].lost > 0,
        )
        tries = tries.with_columns(case=place[tries["case"].to_numpy()])
        return cases, tries.filter(pl.col("case") >= 0)

    def _of_run(self, suite: Suite, metric: Metric, run: int) -> pl.DataFrame:
        if (metric, run) not in self._rows:
            side = suite.sides[run]
            rows = score_rows(side.columns, metric, Stance(is_baseline=run > 0))
            tries = pl.DataFrame({"case": side.case_of_row}).with_columns(
                run=run,
                replicate=side.run.cases.get_column(REPLICATE, default=pl.lit(None, pl.String)),
                score=metric.kind.row_scores(rows.addends),
            )
            if rows.excluded is not None:
                tries = tries.filter(~rows.excluded)
            self._rows[metric, run] = tries.filter(pl.col("score").is_not_nan().fill_null(True))
        return self._rows[metric, run]
