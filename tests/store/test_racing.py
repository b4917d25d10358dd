import subprocess
import sys
from contextlib import ExitStack

from clustergate.model.digest import case_digest

WRITERS, RUNS_EACH = 8, 3
WRITER = f"""
import sys
import polars as pl
from clustergate.model.cases import Run
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

store, writer = open_store(sys.argv[1]), sys.argv[2]
tables = [pl.DataFrame({{"id": [writer], "turn": [turn]}}) for turn in range({RUNS_EACH})]
runs = [pack(Run(cases=cases, origin=writer, name="nightly")) for cases in tables]
print(flush=True)
sys.stdin.read()
for run in runs:
    store.tag(store.add([run])[0].run_id, "released")
"""


def test_eight_racing_writers_lose_no_run_and_no_tag_move(any_store):
    with ExitStack() as stack:
        writers = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", WRITER, any_store.location, str(writer)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for writer in range(WRITERS)
        ]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.close()
        assert [writer.wait() for writer in writers] == [0] * WRITERS

    catalog = any_store.catalog()
    runs = [any_store.load(entry) for entry in catalog.entries]
    assert sorted(run.cases.row(0)[:2] for run in runs) == [
        (str(writer), turn) for writer in range(WRITERS) for turn in range(RUNS_EACH)
    ]
    assert all(run.digest == case_digest(run.cases) for run in runs)
    moves = [catalog.resolve(f"released~{steps}") for steps in range(len(runs))]
    assert sorted(moves) == catalog.entries
