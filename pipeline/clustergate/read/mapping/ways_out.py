"""Options that may identify the cases of a table. `model.advice` tries them before a user does."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from clustergate.model.advice import Change, WayOut
from clustergate.model.cases import LINE, is_structural
from clustergate.model.errors import listed, quoted
from clustergate.model.names import in_number_order
from clustergate.model.values import to_labels, to_scores
from clustergate.read.mapping import payloads, roles
from clustergate.read.mapping.cells import holds_scores
from clustergate.read.mapping.roles import is_named
from clustergate.read.table import UNNAMED, Table

_SAMPLE_ROWS = 10_000
_RANDOM = r"(?i)[0-9a-f]{8}-[0-9a-f]{4}-|^[a-z_-]*[0-9a-f]{24,}$"
# A column with fewer values than one for this many rows sorts the cases, and does not name them.
_ROWS_PER_CASE = 50
_LONGEST_SCALE = 10
_DATE = r"\d{4}-\d\d-\d\d([T_ ]\d\d[-:]\d\d[-:]\d\d(\.\d+)?)?"
# Inspect AI ends a log's name with an id that is new in every run.
_LOG_ID = r"_[A-Za-z0-9]{22}\."
_OWN_IDS = (
    "Give each case its own id or, for repeats of a case, number them in a `replicate` column."
)


def for_no_id(table: Table) -> list[WayOut]:
    """The column likeliest to name the same cases in another run, or else the rows' positions."""
    table = payloads.lift(table, ["input"])
    sample = table.frame.head(_SAMPLE_ROWS)
    ranks = {
        name: rank
        for position, name in enumerate(table.own_columns())
        if (rank := _rank_as_id(sample[name], position))
    }
    if not ranks:
        lead = "No column identifies a case. Add one or, if each row is a separate case, use"
        return [WayOut(lead, Change(id=(LINE,)), "to number them, and to pair them by position")]
    lead = "Name the column that identifies a case with --id, or several together, such as"
    return [WayOut(lead, Change(id=(min(ranks, key=ranks.__getitem__),)))]


def _rank_as_id(column: pl.Series, position: int) -> tuple[bool, bool, bool, int] | None:
    """Lower is likelier. None for a column that would not name the same case in another run."""
    name, distinct = column.name, column.n_unique()
    is_case = is_named(name, roles.CASE)
    is_id = bool(roles.ID_NAME.search(name)) or is_named(name, roles.CLUSTER)
    if to_labels(column).has_nulls() or name.startswith(UNNAMED):
        return None
    varies = is_named(name, roles.RESULT, roles.SYSTEM, roles.REPEAT) or _is_ephemeral(column)
    # Under any other name, a number may be a score, unless it leads the table and counts up.
    is_label = not holds_scores(column) or (position == 0 and _counts_up(column))
    if is_case or (not varies and (is_id or (is_label and distinct > 1))):
        return distinct * _ROWS_PER_CASE < len(column), not is_case, not is_id, -distinct
    return None


def _counts_up(column: pl.Series) -> bool:
    steps = to_scores(column).values.unique().sort().diff().drop_nulls()
    return len(steps) > _LONGEST_SCALE and (steps == 1).all()


def _is_ephemeral(column: pl.Series) -> bool:
    is_random = (
        is_named(column.name, roles.EPHEMERAL) or to_labels(column).str.contains(_RANDOM).all()
    )
    return is_random and column.n_unique() == len(column)


class Advice(NamedTuple):
    """What tells some rows apart, the options that use it, and what to do if none works."""

    finding: str
    ways: list[WayOut]
    otherwise: str = _OWN_IDS


def for_repeats(
    table: Table, repeats: pl.DataFrame, keys: Sequence[str], ids: Sequence[str], group: str | None
) -> Advice:
    """`repeats` holds the table's rows that share their `keys`."""
    widespread = 2 * repeats.height >= max(table.frame.height, 5)
    some = repeats[keys[0]].head(_SAMPLE_ROWS // 10).implode()
    sample = repeats.filter(pl.col(keys[0]).is_in(some)).head(_SAMPLE_ROWS)
    if group and sample.n_unique([*keys, group]) == sample.height:
        lead = "Keep each case in one group or, if ids restart in each group, use"
        return Advice(_telling(sample[group]), [WayOut(lead, Change(id=(group, *ids)))])
    names = [name for name in table.own_columns() if name not in (*keys, *ids)]
    names = [name for name in names if _tells_apart(sample, keys, sample[name], widespread)]
    if not names:
        unnumbered = WayOut("For repeats of a case, use", Change(replicate=LINE))
        return Advice("", [unnumbered] if widespread and len(keys) == 1 else [])
    known = (roles.SYSTEM, roles.SECTION, roles.TURN, roles.REPEAT, roles.MEASURE)
    name = min(
        names, key=lambda n: ([not is_named(n, role) for role in known], sample[n].n_unique())
    )
    example = _likeliest(table.frame[name])
    system = WayOut("To judge one system, choose one with", Change(where=((name, example),)))
    section = WayOut("If each holds other cases, use", Change(id=(name, *ids)))
    whole = None if group else next((n for n in ids if not is_named(n, roles.SECTION)), ids[-1])
    turn = WayOut("For parts of one whole, such as turns, use", Change((*ids, name), group=whole))
    repeat = WayOut("For repeats of a case, use", Change(replicate=name))
    if sample[name].n_unique() > max(sample.height / 2, sample.n_unique(keys) + 1, 4):
        # Such a column names rows. As part of an id, it would never pair across runs.
        ways = [repeat] if len(keys) == 1 else []
    elif is_named(name, roles.SYSTEM):
        ways = [system, repeat] if is_named(name, roles.REPEAT) else [system]
    elif is_named(name, roles.MEASURE):
        ways = [system._replace(lead="To judge one of these scores, choose it with"), section]
    elif not is_named(name, roles.TURN, roles.REPEAT) and (runs := _for_runs(table.frame[name])):
        return runs
    elif is_named(name, roles.SECTION):
        ways = [section, system]
    elif is_named(name, roles.REPEAT):
        ways = [repeat, turn]
    else:
        ways = [turn] if is_named(name, roles.TURN) else [turn, repeat, system]
    return Advice(_telling(sample[name]), ways)


def _likeliest(column: pl.Series) -> str:
    """The first label or, of those that differ only in a number, the newest: v10 rather than v9."""
    labels = to_labels(column.unique()).drop_nulls().sort()
    if labels.str.replace_all(r"\d+", "0").n_unique() > 1:
        return str(labels[0])
    return str(max(labels, key=in_number_order))


def _for_runs(column: pl.Series) -> Advice | None:
    """Labels that differ only in their dates are runs, and an old one must not help a new one."""
    labels = to_labels(column.unique()).drop_nulls().sort()
    parts = labels.str.replace(_DATE, "").str.replace(_LOG_ID, ".").n_unique()
    if parts == len(labels) or not labels.str.contains(_DATE).all():
        return None
    others = "or, in history, backfill and ingest, take them all with --runs-by"
    latest = WayOut("Choose the latest with", Change(where=((column.name, labels[-1]),)), others)
    return Advice(
        f"{_telling(labels)} These are several runs.",
        # The latest of a run's several files would leave out the others.
        [latest] if parts == 1 else [],
        "Give each run a folder of its own.",
    )


def _tells_apart(
    sample: pl.DataFrame, keys: Sequence[str], column: pl.Series, widespread: bool
) -> bool:
    """Two copies of one case may differ in their results, which is no reason to tell them apart."""
    name = column.name
    is_result = is_named(name, roles.RESULT) and not is_named(name, roles.MEASURE)
    if is_result or is_structural(name) or 2 * column.count() <= len(column):
        return False
    distinct = sample.group_by(keys).agg(pl.col(name).drop_nulls().n_unique())[name]
    differs = 2 * (distinct > 1).sum() > len(distinct)
    if is_named(name, roles.SYSTEM, roles.SECTION, roles.TURN, roles.REPEAT):
        return differs
    if not holds_scores(column):
        return 10 * (distinct > 1).sum() >= 9 * len(distinct)
    # A number must behave as a turn or a seed does: the same few, all different within each case.
    is_key = sample.n_unique([*keys, name]) == sample.height
    return widespread and is_key and column.n_unique() <= 2 * max(distinct)


def _telling(column: pl.Series) -> str:
    values = to_labels(column).drop_nulls().unique().sort()
    return f" The column {quoted(column.name)} tells the rows apart ({listed(values, 5)})."
