"""What only a whole process can show: its stdout, its exit, and a kill."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from clustergate.example.files import write_starter

UNRULY = """
import asyncio, atexit, os, subprocess, time
print("importing")
atexit.register(lambda: time.sleep(0.5) or print("leaving"))

def chatter():
    while True:
        print("still here")
        time.sleep(0.01)

async def answer(message):
    if message == "Where is the parcel with my kettle?":
        subprocess.run(["echo", "from a child"])
        os.write(1, b"from C")
        await asyncio.to_thread(chatter)
    return {"label": "refund"}
"""
SLOW_TO_LEAVE = """
import atexit, pathlib, time
atexit.register(lambda: time.sleep(3.5) or pathlib.Path("uploaded").touch())
"""
KILLED_ONCE = """
import os, signal, time
from pathlib import Path
from original import answer as label

unclosed = open("own.log", "w")
unclosed.write("flushed at exit")

def answer(message):
    with open("calls.log", "a") as log:
        log.write("call\\n")
    if "tetera" in message and not Path("killed").exists():
        while not list(Path(".clustergate").glob("chunks/*/*.parquet")):
            time.sleep(0.01)
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return label(message)
"""


def run(*options):
    command = [sys.executable, "-m", "clustergate", "run", "--json", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_noisy_hung_call_spoils_neither_the_json_nor_the_exit():
    write_starter(Path())
    Path("app.py").write_text(UNRULY)
    config = Path("clustergate.yaml")
    config.write_text(config.read_text().replace("timeout_s: 10", "timeout_s: 0.5"))
    done = run()
    assert (done.returncode, json.loads(done.stdout)["metrics"][0]["missing"]) == (3, 3)
    assert all(noise in done.stderr for noise in ("importing", "still here", "a child", "from C"))
    assert "leaving" in done.stderr
    assert "Exception" not in done.stderr


def test_exit_handlers_run_to_their_end():
    write_starter(Path())
    with Path("app.py").open("a") as app:
        app.write(SLOW_TO_LEAVE)
    assert run().returncode == 3
    assert Path("uploaded").exists()


def test_a_killed_run_resumes_to_the_same_decision_without_its_stored_calls():
    write_starter(Path())
    Path("app.py").rename("original.py")
    Path("app.py").write_text(KILLED_ONCE)
    assert run().returncode == -signal.SIGKILL
    Path("calls.log").unlink()
    done = run("--resume", "latest")
    row = json.loads(done.stdout)["metrics"][0]
    assert (done.returncode, row["passes"], row["observed"]) == (3, 90, 108)
    assert 0 < len(Path("calls.log").read_text().split()) <= 36
    assert Path("own.log").read_text() == "flushed at exit"
