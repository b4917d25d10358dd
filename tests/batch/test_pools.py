import json
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from distributed import Client, LocalCluster
from tests.store.support import FLOOR, NO_WORSE, day, policy, suite

import clustergate as cg
from clustergate.analysis.series import gather
from clustergate.batch import dask_cluster, dispatch
from clustergate.batch.worker import decide_jobs
from clustergate.cli.app import invoke
from clustergate.host.processes import Workers, local_workers
from clustergate.model.errors import InputError, StoreError
from clustergate.model.options import Options

MEAN = {"id": "mean", "metric": "score", "kind": "superiority", "direction": "min"}
RULES = policy(FLOOR, NO_WORSE, MEAN)
COMMAND = ["backfill", "--policy", "release.yaml", "--out", "out.parquet", "--against", "previous"]


def backfill_bytes(**keywords):
    cg.backfill(policy=RULES, against="previous", out="out.parquet", **keywords)
    return Path("out.parquet").read_bytes()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as started:
        yield started


def test_dask_gives_the_same_bits_though_a_worker_is_killed(nights, cluster):
    expected = backfill_bytes(workers=1)
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if victims and done >= 2:
                os.kill(victims.pop(), signal.SIGKILL)

        assert backfill_bytes(scheduler=client, progress=kill_one) == expected
        assert not victims and client.status == "running"

    Path("out.parquet").unlink()
    Path("release.yaml").write_text(json.dumps(RULES))
    assert invoke([*COMMAND, "--scheduler", cluster.scheduler_address]) == 0
    assert Path("out.parquet").read_bytes() == expected


def test_a_worker_of_another_version_stops_the_backfill(nights, cluster, monkeypatch):
    monkeypatch.setattr(dask_cluster, "__version__", "99.0")
    with pytest.raises(InputError, match="same version"):
        backfill_bytes(scheduler=cluster.scheduler_address)


def test_a_cluster_without_clustergate_gives_one_message(nights, capsys):
    script = (
        "import sys\n"
        "sys.modules['clustergate'] = None\n"
        "from distributed import LocalCluster\n"
        "local = {'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0', 'protocol': 'tcp'}\n"
        "local['worker_dashboard_address'] = '127.0.0.1:0'\n"
        "with LocalCluster(n_workers=1, processes=False, **local) as cluster:\n"
        "    print(cluster.scheduler_address, flush=True)\n"
        "    sys.stdin.read()\n"
    )
    Path("release.yaml").write_text(json.dumps(RULES))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        assert invoke([*COMMAND, "--scheduler", process.stdout.readline().strip()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "Install the same version on every worker" in line
    assert not Path("out.parquet").exists()


def test_frames_reach_workers(cluster):
    frames = [suite(0), suite(1).to_pandas(), suite(2).lazy(), suite(3).to_arrow()]
    here = backfill_bytes(sources=frames)
    assert backfill_bytes(sources=frames, scheduler=cluster.scheduler_address) == here


def test_a_tables_runs_reach_workers_that_cannot_see_its_pieces(cluster):
    table = pl.concat(suite(night).with_columns(night=day(night)) for night in range(4))
    keywords = {"sources": table, "runs_by": "night"}
    assert backfill_bytes(**keywords, scheduler=cluster.scheduler_address) == backfill_bytes(
        **keywords
    )
    with gather(table, Options(), None, "night") as members:
        sent = pickle.dumps(members[1])
    assert pickle.loads(sent).raw.frame["score"].equals(suite(1)["score"])


def test_a_worker_that_cannot_see_the_store_stops_the_backfill(nights):
    def unmount(done, total):
        Path(".clustergate").rename("elsewhere")

    with pytest.raises(StoreError, match="cannot see the store"):
        backfill_bytes(progress=unmount)


def test_without_the_extra_the_message_says_what_to_install(nights, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    own = socket.create_server(("127.0.0.1", 0))
    with own, pytest.raises(InputError, match="`dask` extra"):
        backfill_bytes(scheduler=f"tcp://127.0.0.1:{own.getsockname()[1]}")


def test_two_workers_give_the_same_bits_from_a_script_without_a_main_guard(nights):
    Path("script.py").write_text(
        "import clustergate as cg\n"
        "print('started')\n"
        f"cg.backfill(policy={RULES}, against='previous', out='two.parquet', workers=2)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n", "")
    assert Path("two.parquet").read_bytes() == backfill_bytes(workers=1)


def test_a_run_that_kills_its_worker_costs_one_error_row(nights, monkeypatch):
    poisoned = nights[1].run_id

    def decide_or_die(settings, batch, own_process):
        if any(job.candidate.source == poisoned for job in batch):
            os.kill(os.getpid(), signal.SIGKILL)
        return decide_jobs(settings, batch, own_process)

    # Also shows that a backfill with much left to do moves on to a pool by itself.
    monkeypatch.setattr(dispatch, "_SECONDS_WORTH_A_POOL", 0)
    monkeypatch.setattr(dispatch, "core_count", lambda: 2)

    @contextmanager
    def deadly_pool(workers):
        with local_workers(1) as pool:
            yield Workers(
                lambda _, *rest: pool.submit(decide_or_die, *rest), pool.slots, pool.crash
            )

    monkeypatch.setattr(dispatch, "local_workers", deadly_pool)
    sources = [entry.run_id for entry in reversed(nights[:6])]
    counting = policy({"id": "few", "metric": "ok", "max_failures": 200})
    rows = cg.backfill(sources, policy=counting).rows
    assert rows["state"].to_list() == ["PASS"] * 4 + ["ERROR", "PASS"]
    assert "worker died" in rows["error"][4]


def test_workers_end_when_their_parent_is_killed():
    parent = (
        "import os, sys\n"
        "from clustergate.host.processes import local_workers\n"
        "with local_workers(1) as pool:\n"
        "    print(pool.submit(os.getpid).result(), flush=True)\n"
        "    sys.stdin.read()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", parent], **pipes) as process:
        worker = int(process.stdout.readline())
        process.kill()
        # The pipe reaches its end only when every process that inherited it is gone.
        assert select.select([process.stdout], [], [], 20)[0], (
            f"worker {worker} outlived its parent"
        )
