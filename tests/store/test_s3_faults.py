"""S3's bad days, played by a small server that stands before moto's."""

import json
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from tests.store.support import add, policy, suite

import clustergate as cg
from clustergate.cli.app import invoke
from clustergate.model.errors import StoreError
from clustergate.store import bucket as bucket_module
from clustergate.store import s3_requests
from clustergate.store.runs import open_store

STALL, DROP = "stall", "drop"


class Front(BaseHTTPRequestHandler):
    """Passes a request on, unless `server.fault` gives a status and code, a stall or a drop."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.command)
        fault = self.server.fault(self)
        if fault == STALL:
            self.server.stalled.set()
            self.server.ended.wait(30)
        if fault in (STALL, DROP):
            return
        if fault:
            status, data = fault[0], f"<Error><Code>{fault[1]}</Code></Error>".encode()
            headers = {"Content-Length": len(data), "x-amz-bucket-region": "eu-north-1"}
        else:
            moto = HTTPConnection("127.0.0.1", self.server.moto_port)
            moto.request(self.command, self.path, body, dict(self.headers))
            answer = moto.getresponse()
            status, data, headers = answer.status, answer.read(), dict(answer.getheaders())
            moto.close()
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_PUT = do_GET


@pytest.fixture
def front(bucket, moto_port, monkeypatch):
    monkeypatch.setattr(s3_requests, "_FIRST_WAIT_SECONDS", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        server.moto_port, server.requests, server.fault = moto_port, [], lambda request: None
        server.stalled, server.ended = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CLUSTERGATE_STORE", bucket)
        yield server
        server.ended.set()
        server.shutdown()


@pytest.mark.parametrize(
    "fault",
    [
        (503, "SlowDown"),
        (500, "InternalError"),
        (409, "ConditionalRequestConflict"),
        (400, "RequestTimeout"),
        DROP,
        STALL,
    ],
)
def test_a_fault_that_passes_is_tried_again(front, fault, monkeypatch):
    monkeypatch.setattr(bucket_module, "_STALL_SECONDS", 0.5 if fault == STALL else 20)
    front.fault = lambda request: fault if front.requests.count(request.command) == 1 else None
    objects = open_store(None).objects
    assert objects.create("a/b", b"1")
    assert objects.get("a/b") == b"1"


def test_a_refusal_is_not_tried_again(front):
    front.fault = lambda request: (403, "AccessDenied")
    with pytest.raises(StoreError, match="AccessDenied"):
        open_store(None).objects.create("a/b", b"1")
    assert front.requests == ["PUT"]


def test_a_stall_ends(front, monkeypatch):
    monkeypatch.setattr(bucket_module, "_STALL_SECONDS", 0.2)
    monkeypatch.setattr(s3_requests, "_PATIENCE_SECONDS", 0.3)
    front.fault = lambda request: STALL
    with pytest.raises(StoreError, match="no answer"):
        cg.runs()
    assert len(front.requests) <= 2


def test_a_large_upload_is_no_stall(front, monkeypatch):
    monkeypatch.setattr(bucket_module, "_STALL_SECONDS", 0.05)
    front.fault = lambda request: front.ended.wait(0.2)
    assert open_store(None).objects.create("a/b", bytes(3_000_000))


def test_a_stall_obeys_ctrl_c(front):
    add(open_store(None))
    front.fault = lambda request: STALL if request.path.endswith(".json") else None
    command = [sys.executable, "-m", "clustergate", "runs"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert front.stalled.wait(60)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 5
        assert process.stderr.read().startswith("Interrupted")


@pytest.mark.parametrize(
    "fault", [(301, "PermanentRedirect"), (400, "AuthorizationHeaderMalformed")]
)
def test_a_bucket_in_another_region_names_it(front, fault, capsys):
    front.fault = lambda request: fault
    assert invoke(["runs"]) == 5
    assert "not in the region us-east-1. Set AWS_REGION to eu-north-1." in capsys.readouterr().err


@pytest.mark.parametrize(
    "fault", [DROP, (503, "SlowDown"), (400, "ExpiredToken"), (404, "NoSuchBucket")]
)
def test_an_outage_stops_the_work_and_keeps_the_earlier_output(front, fault):
    runs = [add(open_store(None), cases=suite(seed)) for seed in range(4)]
    Path("release.yaml").write_text(json.dumps(policy()))
    command = ["backfill", "--policy", "release.yaml", "--out", "out.parquet", "--workers", "1"]
    assert invoke(command) == 0
    earlier = Path("out.parquet").read_bytes()
    front.fault = lambda request: fault if runs[1].run_id in request.path else None
    assert invoke(command) == invoke(["history", "ok"]) == invoke(["runs"]) == 5
    assert Path("out.parquet").read_bytes() == earlier


def test_an_archived_run_costs_one_error_row(front):
    old, _ = (add(open_store(None), cases=suite(seed)) for seed in range(2))
    front.fault = lambda request: old.run_id in request.path and (403, "InvalidObjectState")
    assert cg.backfill(policy=policy(), workers=1).rows["state"].to_list() == ["ERROR", "PASS"]
