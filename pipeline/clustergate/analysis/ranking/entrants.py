"""The runs to rank: distinct, under distinct names, and of one suite."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from clustergate.analysis.series import gather
from clustergate.model.cases import ID, LINE, Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.model.options import Options
from clustergate.model.ranks import AbsentCases
from clustergate.reduce.suite import Suite
from clustergate.store.runs import open_store

# With more, the correction for all pairs asks for smaller p-values than random signs can show.
MOST_SYSTEMS = 100
# A run that lacks a larger share of the cases may well be of another suite.
_MOST_ABSENT = 0.05


def load_systems(sources: object, options: Options, runs_by: str | None) -> list[Run]:
    """Each run with a `name` that tells it from the others."""
    store = open_store(options.store)
    with gather(sources, options, store.catalog(), runs_by) as members:
        if len(members) > MOST_SYSTEMS:
            raise InputError(
                f"rank takes at most {MOST_SYSTEMS} systems, and was given {len(members):,}. "
                + ("Check that --runs-by names the system." if runs_by else "Give fewer.")
            )
        if len(members) < 2:
            raise InputError(
                "rank needs at least two systems. Give a source for each, or name the column "
                "that tells them apart with --runs-by."
            )
        runs = [member.load(store, options) for member in members]
    if isinstance(sources, Mapping) and not runs_by:
        runs = [replace(run, name=str(key)) for run, key in zip(runs, sources, strict=True)]
    uses = Counter(run.name for run in runs)
    runs = [r if r.name and uses[r.name] == 1 else replace(r, name=r.source) for r in runs]
    _refuse_repeats(runs)
    return runs


def on_shared_cases(runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
    """Each run, less the cases that any other has no row for. And a note on those."""
    counts = pl.concat([run.cases[ID].unique() for run in runs]).value_counts()
    shared = counts.filter(count=len(runs))[ID]
    if shared.is_empty():
        raise InputError(
            "No case id is in every run. Run the systems on one suite, or name a column that "
            "identifies a case in all of them with --id."
        )

    def cut(cases: pl.DataFrame) -> pl.DataFrame:
        numbered = cases if LINE in cases.columns else cases.with_row_index(LINE, 1)
        return numbered.filter(pl.col(ID).is_in(shared.implode()))

    dropped = len(counts) - len(shared)
    note = f"Left out: {counted(dropped, 'case')} that not every system has a row for."
    return [replace(run, cases=cut(run.cases)) for run in runs], [note] * bool(dropped)


def refuse_unlike(suite: Suite, absent_cases: AbsentCases | None) -> None:
    first = suite.sides[0]
    for side in suite.sides:
        absent = len(suite) - len(side.cases.ids)
        if absent_cases is None and absent > _MOST_ABSENT * len(suite):
            assert side.positions is not None
            raise InputError(
                f"{side.run.title} has no row for {absent:,} of the {len(suite):,} cases, such as "
                f"{quoted(suite.ids.filter(side.positions.is_null()).min())}. Add "
                "`--absent-cases missing` to count them against it, or `--absent-cases drop` to "
                "rank on the cases that every system has."
            )
        if side.cases.replicates != first.cases.replicates:
            # One call less a mean of several is lopsided, which random signs take for a difference.
            raise InputError(
                f"{first.run.title} has {counted(first.cases.replicates, 'replicate')} and "
                f"{side.run.title} has {side.cases.replicates:,}, so the test between them would "
                "not hold. Give every system the same number."
            )


def _refuse_repeats(runs: Sequence[Run]) -> None:
    earlier: dict[Hashable, Run] = {}
    for run in runs:
        if run.identity and (other := earlier.setdefault(run.identity, run)) is not run:
            raise InputError(
                f"{quoted(other.title)} and {quoted(run.title)} are the same run. Give each "
                "system once."
            )
    [(name, uses)] = Counter(run.name for run in runs).most_common(1)
    if uses > 1:
        raise InputError(f"{uses} systems are called {quoted(name)}. Rename one of their files.")
