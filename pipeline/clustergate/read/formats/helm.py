"""HELM's `per_instance_stats.json`, in which an instance has an entry for each of its metrics."""

from typing import Any

from clustergate.model.cases import ID, REPLICATE
from clustergate.read.files import Source
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.named_scores import add_score
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import Table

_LABELS = ("instance_id", "split", "sub_split")


def read(document: Any, source: Source) -> Table | None:
    first = document[0] if isinstance(document, list) and document else None
    if not (
        isinstance(first, dict)
        and "train_trial_index" in first
        and isinstance(first.get("stats"), list)
    ):
        return None
    rows: dict[tuple[str, int], Record] = {}
    with tool.laid_out_by("HELM", source.origin):
        for entry in document:
            case, trial = entry["instance_id"], entry["train_trial_index"]
            row = rows.setdefault((case, trial), {ID: case, REPLICATE: trial, "instance_id": case})
            for stat in entry["stats"]:
                context = stat["name"]
                # HELM reports perturbed instances apart, so they are never pooled here either.
                changed = context.get("perturbation") or entry.get("perturbation")
                name = f"{context['name']},{changed['name']}" if changed else context["name"]
                if "mean" in stat:
                    add_score(row, tool.score_name(name, _LABELS), stat["mean"])
                row["split"], row["sub_split"] = context.get("split"), context.get("sub_split")
    table = from_records(numbered(rows.values()), source.origin, source.columns, "instance")
    table = table.holding(tool.without_empty(table.frame, _LABELS)).labelling(*_LABELS)
    return tool.without_lone_replicate(table)
