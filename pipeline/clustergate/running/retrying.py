"""What `--retry-errors` keeps of a finished run, in the form of a journal's chunk."""

import polars as pl

from clustergate.model.cases import ERROR, Run
from clustergate.model.config import ATTEMPTS, LATENCY
from clustergate.running.calls import chunk_keys
from clustergate.running.experiment import Experiment
from clustergate.running.scores import verdict_column
from clustergate.running.steps import IS_TIME_OUT, judged_subjects


def kept_calls(earlier: Run, experiment: Experiment) -> pl.DataFrame:
    """The earlier run's answers, verdicts and time-outs. What is left out will be called."""
    sheet, keys = experiment.sheet, experiment.sheet.keys
    cases, payloads = (
        keys.join(table, on=keys.columns, how="left", maintain_order="left")
        for table in (earlier.cases, earlier.payloads(None))
    )
    kept = []
    if system := experiment.system:
        was_counted = ATTEMPTS in earlier.labels and ATTEMPTS not in sheet.described_by
        calls = chunk_keys(keys, None, None).with_columns(
            payloads["output"],
            cases[LATENCY],
            # Where the system answered, the row's error is a judge's.
            pl.when(payloads["output"].is_null())
            .then(cases.get_column(ERROR, default=pl.lit(None, pl.String)))
            .alias(ERROR),
            pl.lit(cases[ATTEMPTS] if was_counted else 1, pl.Int64).alias(ATTEMPTS),
        )
        sheet = sheet.answered(calls, with_attempts=False)
        # Linked turns are replayed or kept as a whole, which their step settles.
        kept.append(calls if system.takes else calls.filter(pl.col(ERROR).is_null() | IS_TIME_OUT))
    for judge, code in experiment.judges.items():
        calls = chunk_keys(keys, judge.column, judged_subjects(code, sheet))
        calls = calls.with_columns(output=payloads[verdict_column(judge.column)])
        kept.append(calls.drop_nulls("output"))
    return pl.concat(kept or [chunk_keys(keys, None, None).clear()], how="diagonal")
