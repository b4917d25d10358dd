"""Many metrics, slices and rules, through Python."""

from tests.benchmarks import jobs
from tests.benchmarks.harness import Row
from tests.benchmarks.release import beside_release, time_job


def rows(folder):
    for part in (slices, holm, growth):
        yield from part(folder)


def slices(folder):
    for kind, job in (("rates", jobs.rates_by_slices), ("scores", jobs.scores_by_slices)):
        yield Row(f"20 {kind} by 50 slices, 200,000 cases", *beside_release(job, 200_000), 4)


def holm(folder):
    yield Row("Holm over 1,000 slices", *beside_release(jobs.holm_slices, 1_000), 4)
    yield Row("Holm over 50 quantile differences", *beside_release(jobs.holm_quantiles, 50), 4)


def growth(folder):
    for what, job, few in (
        ("metrics", jobs.many_metrics, 400),
        ("slices, with unlabelled errors", jobs.many_slices, 200),
        ("criteria of a sparse long form", jobs.sparse_criteria, 490),
    ):
        small, large = time_job(job, few), time_job(job, 10 * few, 1)
        work = f"summarize, {10 * few:,} {what}"
        yield Row(work, large, f"{few:,}", small, 12, growth=True, megabyte_limit=1_000)
