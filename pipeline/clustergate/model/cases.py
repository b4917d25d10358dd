"""The one case table that every reader ends in, and the run that holds it.

`Run.cases` has one row per case, or per case and replicate, in any order:

| Column | Type | |
|---|---|---|
| `id` | String | Never null. Unique, or unique with `replicate`. |
| `group_id` | String | Absent when no case has a group. Null is a cluster of one. |
| `replicate` | String | Absent when the suite has none. Never null. |
| `error` | String | Absent when no row has one. A case that never ran has `NEVER_RAN`. |
| `@line` | integer | Where the row stood in its file. Absent when that is its position. |
| `@file` | String | The shard or sheet that `@line` counts in, where there are several. |
| `@excluded:COLUMN` | Boolean | True where that metric column does not apply. |
| `@replicates` | integer | How many were planned for the case. Default: the most that any has. |
| `@several_groups` | Boolean | True where the row named more than one group. |
| any other | Boolean, integer, float or String | As read. Nested keys are joined with dots. |

Text stays text until a decision reads it through `model.values`, so a stray word among numbers
survives, with its line, for the policy that needs that column.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import polars as pl

from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.names import find_column

ID = "id"
GROUP = "group_id"
REPLICATE = "replicate"
ERROR = "error"
TIME_ORDER = "time_order"
LINE = "@line"
FILE = "@file"
PLANNED = "@replicates"
SEVERAL_GROUPS = "@several_groups"
PAYLOADS = ("input", "expected", "output")
NEVER_RAN = "never ran"
# Finds the errors that say a call was too slow, in our words or in a client's.
TIME_OUT = (
    r"(?i)time[ds]?[ _-]?out|deadline[ _-]?exceeded|time[ _-]limit"
    r"|(?:http|status|code)\W{0,3}(?:408|504)\b"
)
NOT_CALLED = "not called, since an earlier turn failed"
# The metric that every run has: the share of cases with an error or no row.
ERRORED = "errored"
# A key in the fingerprint of a `--retry-errors` run. Its value is the id of the original run.
RETRIES = "retries"

# Given ids (None for all): `id`, `replicate` if the run has it, and those of `PAYLOADS` that it
# has, as JSON text. A function, so that a decision never loads them.
PayloadLoader = Callable[[Sequence[str] | None], pl.DataFrame]


def no_payloads(ids: Sequence[str] | None) -> pl.DataFrame:
    return pl.DataFrame(schema={ID: pl.String})


def excluded_column(column: str) -> str:
    return f"@excluded:{column}"


def visible_columns(cases: pl.DataFrame) -> list[str]:
    """The columns that a user can name: all but our own bookkeeping."""
    return [column for column in cases.columns if not column.startswith("@")]


def is_structural(column: str) -> bool:
    """Whether the column describes the table itself, so that every decision needs it."""
    return column in (ID, GROUP, REPLICATE, ERROR, TIME_ORDER) or column.startswith("@")


@dataclass(frozen=True, kw_only=True)
class Run:
    """One system's results on one suite."""

    cases: pl.DataFrame
    # A stored run's columns that are left out of `cases` until something needs them. Of the
    # structural ones only `id`, `group_id` and `@line` can be, which are most of a huge run. Its
    # rows are then in order of group, without replicates.
    deferred: pl.LazyFrame | None = None
    # The file that the rows came from, as messages name it, and what `@line` counts in it.
    origin: str
    line_unit: str = "line"
    payloads: PayloadLoader = no_payloads
    # What the reader, evaluators or configuration know of kinds and ranges.
    metrics: tuple[MetricSpec, ...] = ()
    slices: tuple[str, ...] = ()
    # The mapping that made `id`, `group_id` and `replicate`.
    columns: Columns = field(default_factory=Columns)
    # Columns that can slice and filter, and are metrics only when a policy names them.
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # What the user asked for, such as `latest~1`, and what a stored run's manifest says.
    source: str = ""
    run_id: str | None = None
    name: str | None = None
    time: datetime | None = None
    digest: str | None = None
    # Equal for two runs that are one and the same, such as a file and a link to it.
    identity: Hashable = None
    # What `run` made it from, where it called a system.
    fingerprint: Mapping[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """What messages and reports call the run."""
        return self.source or self.origin

    @cached_property
    def all_columns(self) -> list[str]:
        deferred = [] if self.deferred is None else self.deferred.collect_schema().names()
        return deferred + self.cases.columns

    def label_column(self, name: str) -> str | None:
        """The column that a slice or a category of this name means."""
        columns = self.all_columns
        return find_column(name, columns) or find_column(f"metadata.{name}", columns)

    def scan(self) -> pl.LazyFrame:
        """`cases` with its deferred columns."""
        if self.deferred is None:
            return self.cases.lazy()
        return pl.concat([self.deferred, self.cases.lazy()], how="horizontal")

    def column(self, name: str) -> pl.Series:
        """One column of `scan`."""
        if self.deferred is None or name in self.cases.columns:
            return self.cases[name]
        if name not in self._decoded:
            self._decoded[name] = (
                self.deferred.select(pl.nth(self.all_columns.index(name))).collect().to_series()
            )
        return self._decoded[name]

    @cached_property
    def _decoded(self) -> dict[str, pl.Series]:
        return {}

    def place(self, row: int) -> str:
        """Where a row of `cases` came from, for a message."""
        line = self.column(LINE)[row] if LINE in self.all_columns else row + 1
        part = self.cases[FILE][row] if FILE in self.cases.columns else None
        where = f"{self.origin}: {part}" if part else self.origin
        if line is not None:
            where += f": {self.line_unit} {line}"
        return f"{self.run_id} from {where}" if self.run_id else where
