"""τ²-bench's results. It saves them as it goes, so the file may be of a run that stopped."""

from itertools import product
from typing import Any

from clustergate.model.cases import ERROR, ID, NEVER_RAN, REPLICATE
from clustergate.read.files import Source
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record, items, only
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import Table

_LABELS = ("task_id", "termination_reason", "agent_cost", "user_cost", "duration")
_Simulation = only("trial", "reward", "reward_info", *_LABELS)
# A run that keeps each simulation in a file of its own lists their rewards here.
_INDEX = "simulation_index"


def read(document: Any, source: Source) -> Table | None:
    keys = document.keys() if isinstance(document, dict) else set()
    if not (keys >= {"info", "tasks"} and keys & {"simulations", _INDEX}):
        return None
    with tool.laid_out_by("τ²-bench", source.origin):
        simulations = document.get("simulations") or document.get(_INDEX) or []
        rows = [_row(simulation) for simulation in items(simulations, _Simulation)]
        done = {(row[ID], row[REPLICATE]) for row in rows}
        tasks, trials = document["tasks"], document["info"].get("num_trials") or 1
        tool.refuse_endless(len(tasks) * trials, len(rows), "simulations", source.origin)
        rows += (
            {ID: task, REPLICATE: trial, "task_id": task, ERROR: NEVER_RAN}
            for task, trial in product([str(task["id"]) for task in tasks], range(trials))
            if (task, trial) not in done
        )
    table = from_records(numbered(rows), source.origin, source.columns, "simulation")
    table = table.holding(tool.without_empty(table.frame, _LABELS)).labelling(*_LABELS)
    return tool.without_lone_replicate(table)


def _row(simulation: Record) -> Record:
    row = {ID: str(simulation["task_id"]), REPLICATE: simulation.get("trial") or 0}
    if simulation.get("termination_reason") == "infrastructure_error":
        row[ERROR] = "infrastructure error"
    else:
        row["reward"] = (simulation.get("reward_info") or simulation).get("reward")
    return row | {name: simulation.get(name) for name in _LABELS}
