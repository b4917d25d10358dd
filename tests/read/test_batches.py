"""How much JSON is parsed at a time changes nothing that is read."""

import json
import random

import pytest
from tests.read.reading import read, save

from clustergate.read.formats import json_text, records

CELLS = [None, True, 3, 2**70, 0.5, "pass", "007", [1], {"inner": 1}, {"other": {"deep": "x"}}]


def ragged_rows(seed):
    """Keys that come and go, and change their type, anywhere in the file."""
    chance = random.Random(seed)
    spans = {f"k{n}": sorted(chance.sample(range(61), 2)) for n in range(8)}
    kinds = {key: chance.sample(CELLS, chance.choice([1, 1, 2, 3])) for key in [*spans, "output"]}
    spans["output"] = 20, 50
    return [
        {"id": f"c{row}"}
        | {key: chance.choice(kinds[key]) for key, (a, b) in spans.items() if a <= row < b}
        for row in range(60)
    ]


LAYOUTS = {
    "rows.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "list.json": json.dumps,
    "nested.json": lambda rows: json.dumps({"run": {"results": rows}, "name": "x"}),
    "keyed.json": lambda rows: json.dumps({row.pop("id"): row | {"ok": True} for row in rows}),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("seed", range(10))
def test_small_batches_read_as_one_large_one_does(name, seed, monkeypatch):
    path = save(name, LAYOUTS[name](ragged_rows(seed)))

    def found():
        run = read(path)
        return run.cases.to_dicts(), run.payloads(None).to_dicts(), run.notes

    whole = found()
    monkeypatch.setattr(json_text, "_LARGE_BYTES", 1_000)
    monkeypatch.setattr(json_text.batches, "__defaults__", (json_text.Record, 200))
    monkeypatch.setattr(records, "_BATCH_ROWS", 3)
    monkeypatch.setattr(records, "_FRAME_ROWS", 7)
    assert found() == whole
