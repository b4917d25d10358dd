"""What is particular to S3. The other store tests run on it too, through `any_store`."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import polars as pl
import pytest
from tests.store.support import FLOOR, NO_WORSE, add, policy, snapshot, suite

from clustergate.cli.app import invoke
from clustergate.store.runs import open_store

SECRETS = ("dummy-key-id", "dummy-secret", "hunter2")
POLICY = ["--policy", "release.yaml"]


def assert_no_secret(capsys):
    text = "".join(capsys.readouterr())
    files = b"".join(snapshot(".").values()).decode(errors="replace")
    assert not [secret for secret in SECRETS if secret in text + files]
    return text


def test_a_nightly_job_runs_on_s3(bucket, monkeypatch, capsys):
    monkeypatch.setenv("CLUSTERGATE_STORE", bucket)
    Path("release.yaml").write_text(json.dumps(policy(FLOOR, NO_WORSE)))
    for seed in range(2):
        suite(seed).write_csv("results.csv")
        assert invoke(["ingest", "results.csv", "--name", "nightly", "--skip-existing"]) == 0
    assert invoke(["tag", "nightly~1", "released"]) == 0
    assert invoke(["compare", "nightly", "released", *POLICY, "--report", "report.json"]) == 0
    assert invoke(["history", "ok"]) == invoke(["runs"]) == 0
    assert invoke(["backfill", *POLICY, "--against", "previous", "--out", "out.parquet"]) == 0
    assert pl.read_parquet("out.parquet")["action"].to_list() == ["BLOCK"] * 2 + ["ALLOW"] * 2
    assert not Path(".clustergate").exists()

    objects = open_store(bucket).objects
    for folder in ("manifests", "tags"):
        for name in objects.names(folder):
            Path(name).write_bytes(objects.get(f"{folder}/{name}"))
    assert_no_secret(capsys)


def test_a_truncated_object_exits_5(bucket, capsys):
    store = open_store(bucket)
    entry = add(store)
    key = store.record(entry).cases.path
    data = store.objects.get(key)
    store.objects.delete(key)
    store.objects.create(key, data[:-1])
    assert invoke(["show", "latest", "--store", bucket]) == 5
    assert f"{entry.run_id} is damaged" in capsys.readouterr().err


def test_a_create_that_was_sent_twice_still_counts_as_won(bucket):
    objects = open_store(bucket).objects
    assert [objects.create("a/b", data) for data in (b"1", b"1", b"2")] == [True, True, False]


def test_a_missing_bucket_is_no_empty_store(bucket, capsys):
    assert invoke(["runs", "--store", "s3://no-such-bucket"]) == 5
    assert "NoSuchBucket" in capsys.readouterr().err


@pytest.mark.parametrize(
    "address",
    [
        "s3://dummy-key-id:hunter2@evals/x",
        "s3://dummy-key-id:hunter2/with/slashes@evals/x",
        "s3://evals/x?secret=hunter2",
        "https://me:hunter2@127.0.0.1:{port}/x",
    ],
)
def test_a_password_in_an_address_is_refused_and_not_repeated(bucket, moto_port, capsys, address):
    address = address.format(port=moto_port)
    suite().write_csv("results.csv")
    Path("release.yaml").write_text(json.dumps(policy()))
    for argv in (
        ["show", "./results.csv", "--store", address, "--report", "a.json"],
        ["show", address, "--report", "b.json"],
        ["ingest", address],
        ["tag", address, "released"],
        ["backfill", "results.csv", address, *POLICY, "--out", "c.parquet"],
    ):
        assert invoke(argv) == 2
    assert_no_secret(capsys)


class Refusal(BaseHTTPRequestHandler):
    """Answers as S3 does to a wrong key, which it repeats."""

    def do_GET(self):
        body = b"<Error><Code>InvalidAccessKeyId</Code><Key>dummy-key-id</Key></Error>"
        self.send_response(403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def test_the_servers_words_and_the_endpoint_are_not_repeated(bucket, monkeypatch, capsys):
    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:hunter2@127.0.0.1:{server.server_port}")
        assert invoke(["show", "latest", "--store", bucket, "--report", "report.md"]) == 5
        server.shutdown()
    assert "S3 answered InvalidAccessKeyId" in assert_no_secret(capsys)


def test_without_the_extra_the_message_says_what_to_install(bucket, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    assert invoke(["runs", "--store", bucket]) == 2
    assert "`s3` extra" in capsys.readouterr().err
