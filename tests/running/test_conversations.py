"""Turns in order, sessions, and what is called again after an error."""

import asyncio
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
from tests.running.projects import (
    FLOOR,
    MATCH,
    Spy,
    config_for,
    counts,
    figure,
    judged_by,
    numbers,
    run,
    stored,
)

import clustergate as cg
from clustergate.execute import limits


def chats(*lengths):
    """Turn t of chat c says [c, t] and expects t. Neither ids nor neighbours give the order."""
    return [
        {"id": f"c{c}_{99 - t}", "group_id": f"c{c}", "input": [c, t], "expected": t}
        for t in range(max(lengths))
        for c, length in enumerate(lengths)
        if t < length
    ]


UNEVEN = chats(*(1 + int(random.Random(c).lognormvariate(1.2, 0.7)) for c in range(60)))


class Bot:
    """Answers how many turns its session has had. The turns in `failing` raise."""

    def __init__(self, *failing):
        self.failing, self.sessions = list(failing), defaultdict(list)

    def __call__(self, turn, session):
        self.sessions[session].append(turn)
        if turn in self.failing:
            raise ConnectionError("HTTP 429")
        return len(self.sessions[session]) - 1


@pytest.mark.parametrize("is_async", [False, True])
def test_a_bot_with_sessions_scores_full_marks_despite_delays_and_errors(is_async, monkeypatch):
    monkeypatch.setattr(limits, "_FIRST_BACK_OFF_SECONDS", 0.002)
    bot, draw, tries, under_way, peak = Bot(), random.Random(0), [], set(), []

    def reply(turn, history, session):
        peak.append(len(under_way))
        under_way.remove(session)
        tries.append(turn)
        if draw.random() < 0.1:
            raise ConnectionError("HTTP 429")
        assert history == [{"input": [turn[0], t], "output": t} for t in range(turn[1])]
        return bot(turn, session)

    def plain(turn, history, session):
        under_way.add(session)
        time.sleep(draw.random() / 100)
        return reply(turn, history, session)

    async def awaiting(turn, history, session):
        under_way.add(session)
        await asyncio.sleep(draw.random() / 100)
        return reply(turn, history, session)

    system = {"callable": awaiting if is_async else plain, "retries": 6}
    row = figure(run(config_for(system, UNEVEN, concurrency=32, replicates=3)))
    assert (row["estimate"], row["observed"], row["missing_replicates"]) == (1, len(UNEVEN), 0)
    assert len(bot.sessions) == 3 * 60
    assert sum(stored("attempts")) == len(tries) > 1.05 * 3 * len(UNEVEN)
    assert 8 < max(peak) <= 32


def test_a_bot_that_asks_for_nothing_gets_its_turns_in_order_even_past_an_error():
    seen = defaultdict(list)

    def system(turn):
        time.sleep(0.01 / (1 + turn[1]))
        seen[turn[0]].append(turn[1])
        return 1 / 0 if turn[1] == 1 else turn[1]

    assert counts(run(config_for(system, chats(4, 3, 1)))) == (6, 6, 2, 0)
    assert seen == {0: [0, 1, 2, 3], 1: [0, 1, 2], 2: [0]}


def test_a_stateless_system_gets_a_groups_cases_at_once():
    together = asyncio.Barrier(4)

    async def system(turn):
        await together.wait()
        return turn[1]

    config = config_for({"callable": system, "stateless": True, "timeout_s": 5}, chats(4))
    assert counts(run(config)) == (4, 4, 0, 0)
    with pytest.raises(cg.ConfigurationError, match="Remove `stateless`"):
        run(config_for({"callable": Bot(), "stateless": True}))


def test_cases_without_a_group_have_a_session_each():
    bot, rows = Bot(), [*chats(2), *numbers(3, expected=0)]
    assert counts(run(config_for(bot, rows))) == (5, 5, 0, 0)
    assert len(bot.sessions) == 4


def test_a_failed_turn_ends_its_conversation_which_a_retry_replays_in_a_new_session():
    bot = Bot([0, 1])
    config = config_for(bot, chats(3, 2))
    first = run(config)
    assert counts(first) == (3, 3, 2, 0)
    assert stored("error")[:3] == [
        "not called, since an earlier turn failed",
        "ConnectionError: HTTP 429",
        None,
    ]
    bot.failing.clear()
    second = run(config, retry_errors="latest")
    assert counts(second) == (5, 5, 0, 0)
    assert f"keeps the answers of {first.to_dict()['run_id']}" in second.notes[0]
    assert list(bot.sessions.values())[2:] == [[[0, 0], [0, 1], [0, 2]]]
    assert counts(cg.summarize(first.to_dict()["run_id"])) == (3, 3, 2, 0)


def test_a_retry_leaves_answers_and_time_outs_as_they_are():
    seen, outage = [], {1, 4}

    async def system(number):
        seen.append(number)
        await asyncio.sleep(60 * (number == 2))
        if number == 3:
            raise TimeoutError
        return 1 / 0 if number in outage else number or "wrong"

    config = config_for({"callable": system, "timeout_s": 0.2})
    run(config)
    before, outage = stored("latency_ms"), {4}
    run(config, retry_errors="latest")
    outage = set()
    config["system"] |= {"retries": 2, "max_calls_per_minute": 9000}
    assert counts(run(config, retry_errors="latest")) == (3, 4, 2, 0)
    assert seen[6:] == [1, 4, 4]
    assert stored("latency_ms")[::5] == before[::5]
    assert stored("error")[2:4] == ["timed out after 0.2 s", "TimeoutError"]


def test_a_conversation_that_timed_out_is_not_replayed():
    seen = []

    async def system(turn, history):
        seen.append(turn)
        return await asyncio.sleep(60 * (turn == [0, 1]), turn[1])

    config = config_for({"callable": system, "timeout_s": 0.2}, chats(3, 1))
    assert counts(run(config)) == counts(run(config, retry_errors="latest")) == (2, 2, 2, 0)
    assert len(seen) == 3


def test_a_retry_judges_again_only_what_errored_or_has_changed():
    judged, broken = [], True

    def system(turn):
        return 1 / 0 if broken and turn == [0, 1] else turn[1]

    def judge(input, output, history):
        judged.append(input)
        if broken and input == [1, 0]:
            return "no score"
        return {"whole": None not in [turn["output"] for turn in history], "why": str(input)}

    config = config_for(system, chats(3, 2), evaluators=judged_by(judge), concurrency=1)
    assert counts(run(config), "judged.whole") == (2, 3, 2, 0)
    broken, judged = False, []
    assert counts(run(config, retry_errors="latest"), "judged.whole") == (5, 5, 0, 0)
    assert sorted(judged) == [[0, 1], [0, 2], [1, 0]]


def test_a_verdict_on_a_turn_that_is_replayed_is_not_reused():
    word, stops = "good", [True]

    def system(turn, session):
        return 1 / 0 if word == "good" and turn == [0, 1] else word

    def judge(input, output):
        if input == [1, 0] and stops and stops.pop():
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
        return output == "good"

    config = config_for(system, chats(2, 1), evaluators=judged_by(judge), concurrency=1)
    with pytest.raises(cg.UnfinishedRunError):
        run(config)
    word = "bad"
    with pytest.raises(cg.InputError, match="order of turns"):
        run(config_for(system, chats(2, 1)[::-1], evaluators=judged_by(judge)), resume="latest")
    run(config_for(system, chats(2, 1), evaluators=judged_by(judge)), resume="latest")
    assert stored("judged") == [False, False, True]


def test_only_a_run_of_the_same_system_and_suite_is_retried():
    config = config_for(Spy())
    cg.ingest(pl.DataFrame({"id": ["n0"], "right": [True]}))
    with pytest.raises(cg.InputError, match="was ingested"):
        run(config, retry_errors="latest")
    run(config)
    with pytest.raises(cg.InputError, match="configuration has changed"):
        run(config | {"system": {"callable": lambda n: n}}, retry_errors="latest")
    with pytest.raises(cg.InputError, match="suite has changed"):
        run(config_for(Spy(), numbers(7)), retry_errors="latest")


def test_a_retry_keeps_its_baseline_and_is_never_compared_with_its_own_answers():
    config = config_for(Spy())
    baseline = run(config).to_dict()["run_id"]
    with pytest.raises(cg.InputError, match="same"):
        run(config, baseline="latest", retry_errors="latest")
    run(config, baseline="latest")
    result = run(config, baseline="latest", retry_errors="latest")
    assert result.to_dict()["baseline_run_id"] == baseline
    with pytest.raises(cg.InputError, match="same"):
        cg.compare("latest", "latest~1")


def test_a_blocked_rules_advice_works():
    bot = Bot([3, 0])
    config, policy = config_for(bot, chats(*[1] * 40)), {"rules": [FLOOR]}
    policy["allow_approximate_methods"] = True
    blocked = run(config, policy)
    run_id = blocked.to_dict()["run_id"]
    assert not blocked.allowed
    assert f"--retry-errors {run_id}" in " ".join(blocked.to_text().split())
    bot.failing.clear()
    assert run(config, policy, retry_errors=run_id).allowed


KILLED_MIDWAY = """
import collections, os, random, signal, time
from pathlib import Path

sessions = collections.Counter()

def answer(turn, session):
    time.sleep(random.random() / 25)
    with open("calls.log", "a") as log:
        log.write(f"{session}\\n")
    stored = list(Path().glob(".clustergate/chunks/*/*.parquet"))
    if stored and turn[1] and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    sessions[session] += 1
    return sessions[session] - 1
"""


def test_after_a_kill_open_conversations_begin_again_and_finished_ones_do_not():
    Path("killed_bot.py").write_text(KILLED_MIDWAY)
    config = config_for("killed_bot:answer", UNEVEN, concurrency=32, replicates=6)
    Path("clustergate.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "clustergate", "run", "--no-policy"]
    assert subprocess.run(command, timeout=120).returncode == -signal.SIGKILL
    before = set(Path("calls.log").read_text().split())
    Path("calls.log").unlink()
    row = figure(run("clustergate.yaml", resume="latest"))
    assert (row["estimate"], row["observed"], row["missing_replicates"]) == (1, len(UNEVEN), 0)
    after = set(Path("calls.log").read_text().split())
    assert 0 < len(after) < 6 * 60 < len(before | after)
    assert not before & after


def test_a_run_whose_only_slot_is_never_freed_can_be_resumed(monkeypatch):
    monkeypatch.setattr("clustergate.execute.calls._PATIENCE_SECONDS", 0)
    system = {"callable": lambda n: time.sleep(2 * (n == 1)) or n, "timeout_s": 0.05}
    config = config_for(system, concurrency=1, evaluators=[MATCH])
    with pytest.raises(cg.UnfinishedRunError, match=r"still running.*--resume run_"):
        run(config)
    assert counts(run(config, resume="latest")) == (5, 5, 1, 0)
