"""Small projects for `run`, and what came of them."""

import json
from pathlib import Path

import clustergate as cg
from clustergate.analysis.sources import load_run
from clustergate.model.options import Options

MATCH = {"type": "exact_match", "criterion": "right"}
FLOOR = {"id": "floor", "metric": "right", "min": 0.5}


def write_rows(name, rows):
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return name


def numbers(count=6, **more):
    return [{"id": f"n{n}", "input": n, "expected": n, **more} for n in range(count)]


def config_for(system, rows=None, **settings):
    return {
        "dataset": write_rows("cases.jsonl", rows or numbers()),
        "system": system if isinstance(system, dict) else {"callable": system},
        "evaluators": [MATCH],
    } | settings


def judged_by(function, **settings):
    return [{"type": "callable", "criterion": "judged", "callable": function} | settings]


def figure(result, metric="right"):
    return next(row for row in result.to_dict()["metrics"] if row["metric"] == metric)


def counts(result, metric="right"):
    row = figure(result, metric)
    return row["passes"], row["observed"], row["missing"], row["excluded"]


def stored(column):
    return load_run("latest", Options()).cases.sort("id")[column].to_list()


class Spy:
    """Returns its input, and remembers it."""

    def __init__(self):
        self.inputs = []

    def __call__(self, value):
        self.inputs.append(value)
        return value


def run(config, policy=None, **options):
    return cg.run(config, policy, no_policy=policy is None, **options)
