import asyncio
import contextvars
import dataclasses
import enum
import json
import math
import sys
import threading
import time

import numpy as np
import pydantic
import pytest

from clustergate.execute import calls, limits
from clustergate.execute.arguments import system_binder
from clustergate.execute.calls import call_each
from clustergate.execute.limits import Limits, pacing
from clustergate.model.errors import UnfinishedRunError


def batches_of(function, inputs, limits, conversations=None, takes=()):
    texts = [json.dumps(value) for value in inputs]
    conversations = conversations or [[row] for row in range(len(texts))]
    return call_each(function, system_binder(texts, takes), conversations, limits, bool(takes))


def outcomes_of(function, inputs, concurrency=4, conversations=None, takes=(), **limits):
    batches = batches_of(function, inputs, Limits(concurrency, **limits), conversations, takes)
    outcomes = sorted(outcome for batch in batches for outcome in batch)
    assert [outcome.row for outcome in outcomes] == list(range(len(inputs)))
    return outcomes


def results_of(*arguments, **options):
    return [o.error or json.loads(o.output) for o in outcomes_of(*arguments, **options)]


def as_async(function):
    async def wrapper(value):
        await asyncio.sleep(0)
        return function(value)

    return wrapper


def as_async_object(function):
    class System:
        async def __call__(self, value):
            return function(value)

    return System()


def as_plain_wrapper_of_async(function):
    return lambda value: as_async(function)(value)


every_style = pytest.mark.parametrize(
    "style", [lambda function: function, as_async, as_async_object, as_plain_wrapper_of_async]
)


@pytest.fixture
def hang():
    release = threading.Event()
    yield release.wait
    release.set()


@every_style
def test_each_input_is_called_exactly_once(style):
    seen = []
    results = results_of(style(lambda n: seen.append(n) or n * 2), range(2000), concurrency=8)
    assert results == list(range(0, 4000, 2))
    assert sorted(seen) == list(range(2000))


@every_style
@pytest.mark.parametrize(
    "error", [ValueError("no"), SystemExit(0), KeyboardInterrupt(), asyncio.CancelledError()]
)
def test_whatever_one_call_raises_spares_the_rest(style, error):
    def system(number):
        if number == 1:
            raise error
        return number

    first, failed, last = outcomes_of(style(system), [0, 1, 2], concurrency=1)
    assert (first.output, last.output) == (b"0", b"2")
    assert type(error).__name__ in failed.error
    assert (failed.output, failed.seconds) == (None, None)


def test_an_exit_inside_a_child_task_spares_the_rest():
    async def system(number):
        return await asyncio.create_task(as_async(lambda n: n or sys.exit(0))(number))

    assert results_of(system, [0, 1, 2], concurrency=1) == ["SystemExit: 0", 1, 2]


@pytest.mark.parametrize("is_async", [False, True])
def test_calls_overlap_up_to_the_concurrency_and_no_further(is_async):
    under_way, counts = set(), []
    barrier = (asyncio if is_async else threading).Barrier(3)

    def plain(number):
        under_way.add(number)
        barrier.wait()
        counts.append(len(under_way))
        under_way.remove(number)

    async def awaiting(number):
        under_way.add(number)
        await barrier.wait()
        counts.append(len(under_way))
        under_way.remove(number)

    assert results_of(awaiting if is_async else plain, range(12), 3, timeout=10) == [None] * 12
    assert max(counts) == 3


def test_hung_calls_do_not_use_up_the_workers(hang):
    results = results_of(lambda n: n if n > 3 else hang(), range(8), concurrency=2, timeout=0.3)
    assert results == ["timed out after 0.3 s"] * 4 + [4, 5, 6, 7]


@pytest.mark.parametrize("style", [lambda function: function, as_async])
def test_a_late_call_that_holds_a_thread_is_left_to_end_in_its_own_way(style):
    release, ended = threading.Event(), threading.Event()

    def system(number):
        if not number:
            release.wait()
            ended.set()
        return number

    assert results_of(style(system), [0, 1], 2, timeout=0.2) == ["timed out after 0.2 s", 1]
    release.set()
    assert ended.wait(10)


def test_a_late_async_call_is_cancelled_and_one_that_refuses_is_left_behind():
    cancelled = threading.Event()

    async def system(number):
        if number == 0:
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                cancelled.set()
                await asyncio.sleep(60)
        return number

    assert results_of(system, [0, 1], concurrency=2, timeout=0.3) == ["timed out after 0.3 s", 1]
    assert cancelled.wait(10)


def test_an_async_call_that_blocks_the_loop_spares_its_neighbours(hang):
    async def system(number):
        if number == 2:
            hang()
        await asyncio.sleep(0.01)
        return number

    assert results_of(system, range(6), timeout=0.3) == [0, 1, "timed out after 0.3 s", 3, 4, 5]


def test_an_answer_that_comes_late_is_timed_out_even_if_nobody_was_watching():
    async def system(seconds):
        time.sleep(seconds)

    late, prompt = outcomes_of(system, [0.35, 0], concurrency=1, timeout=0.3)
    assert late.error == "timed out after 0.3 s"
    assert prompt.seconds <= 0.3


def test_a_call_cannot_change_another_calls_input_or_output():
    shared = []

    def system(value):
        value.append(1)
        shared.append(len(value))
        return shared

    assert results_of(system, [[], []], concurrency=1) == [[1], [1, 1]]


@every_style
def test_calls_see_the_callers_context_variables(style):
    variable = contextvars.ContextVar("tenant")
    variable.set("ours")
    assert results_of(style(lambda _: variable.get()), [0]) == ["ours"]


@every_style
def test_closing_the_stream_stops_the_calls(style):
    seen = []
    system = style(lambda n: seen.append(time.sleep(0.005)))
    batches = batches_of(system, [0] * 10_000, Limits(2))
    next(batches)
    batches.close()
    count = len(seen)
    time.sleep(0.1)
    assert len(seen) <= count + 2


@every_style
def test_one_call_at_a_time_means_a_late_one_too(style):
    under_way, counts = [], []

    def system(seconds):
        under_way.append(seconds)
        counts.append(len(under_way))
        time.sleep(seconds)
        under_way.pop()

    results = results_of(style(system), [0.75, 0, 0.2], concurrency=1, timeout=0.1)
    assert results == ["timed out after 0.1 s", None, "timed out after 0.1 s"]
    assert (counts, under_way) == ([1, 1, 1], [])


def test_a_cancelled_call_keeps_the_only_slot_while_it_cleans_up():
    events = []

    async def system(number):
        events.append(number)
        try:
            await asyncio.sleep(60 * (not number))
        finally:
            await asyncio.sleep(0.1 * (not number))
            events.append("ended")

    assert results_of(system, [0, 1], 1, timeout=0.1) == ["timed out after 0.1 s", None]
    assert events == [0, "ended", 1, "ended"]


@pytest.mark.parametrize("style", [lambda function: function, as_async])
def test_a_call_that_never_frees_the_only_slot_ends_the_work(style, hang, monkeypatch):
    monkeypatch.setattr(calls, "_PATIENCE_SECONDS", 1)
    seen, ended = [], []
    with pytest.raises(UnfinishedRunError, match="still running after 1 s"):
        for batch in batches_of(style(lambda n: seen.append(n) or hang()), [0, 1], Limits(1, 0.05)):
            ended += batch
    assert (seen, [outcome.error for outcome in ended]) == ([0], ["timed out after 0.05 s"])


@every_style
def test_only_the_answering_attempt_is_timed_and_all_are_counted(style, monkeypatch):
    monkeypatch.setattr(limits, "_FIRST_BACK_OFF_SECONDS", 0.1)
    times = {0: [], 2: [], 9: []}

    def system(failures):
        times[failures].append(time.perf_counter())
        if len(times[failures]) <= failures:
            raise ConnectionError(f"attempt {len(times[failures])}")

    outcomes = outcomes_of(style(system), list(times), retries=2, timeout=0.25)
    assert [(o.attempts, o.error) for o in outcomes] == [
        (1, None),
        (3, None),
        (3, "ConnectionError: attempt 3"),
    ]
    assert (np.diff(times[2]) >= [0.1, 0.2]).all()
    assert outcomes[1].seconds < 0.1


@every_style
def test_no_kind_of_time_out_is_retried(style):
    seen = []

    def system(number):
        seen.append(number)
        time.sleep(0.2 * number)
        raise [TimeoutError("the client gave up"), ValueError("raised late")][number]

    results = results_of(style(system), [0, 1], concurrency=1, retries=3, timeout=0.1)
    assert (results, seen) == (
        ["TimeoutError: the client gave up", "timed out after 0.1 s"],
        [0, 1],
    )


@every_style
def test_no_minute_holds_more_calls_than_the_limit_retries_included(style, monkeypatch):
    monkeypatch.setattr(limits, "_MINUTE_MS", 300)  # 250 ms, and some to spare.
    monkeypatch.setattr(limits, "_FIRST_BACK_OFF_SECONDS", 0.001)
    times = []

    def system(number):
        times.append(time.perf_counter())
        return 1 / (number % 2)

    with pacing(10) as pace:
        outcomes = outcomes_of(style(system), range(16), 16, retries=1, pace=pace, timeout=0.2)
    assert [o.error is None for o in outcomes] == [False, True] * 8
    times = np.sort(times)
    assert len(times) == 24
    assert (times[10:] - times[:-10]).min() > 0.25


@pytest.mark.parametrize("most", [1, 59, 600, 601, 1199, 10_007, 10**6])
def test_the_pace_is_within_the_limit_and_near_it(most):
    with pacing(most) as pace:
        ((rate,),) = (bucket.rates for bucket in pace.buckets())
    assert rate.limit * math.ceil(60_000 / rate.interval) <= most
    assert rate.limit * 60_000 / rate.interval >= 0.96 * most


def test_long_conversations_begin_first_and_the_next_turn_follows_a_time_out(hang):
    seen = []
    system = lambda n: seen.append(n) or (n in (2, 5) and hang()) or n  # noqa: E731
    results = results_of(system, range(7), 2, [[0], [1], [2, 3, 4], [5, 6]], timeout=0.1)
    assert set(seen[:2]) == {2, 5}
    assert results == [0, 1, "timed out after 0.1 s", 3, 4, "timed out after 0.1 s", 6]


def test_a_turn_that_was_held_up_is_not_said_twice_to_its_session(hang):
    seen = []

    async def system(number, session):
        seen.append(number)
        await asyncio.sleep(0.01 * (1 + number))
        return number or hang()

    late, held_up = results_of(system, [0, 1], takes=["session"], timeout=0.1)
    assert (late, held_up[:7], seen) == ("timed out after 0.1 s", "held up", [0, 1])


class Reply(pydantic.BaseModel):
    label: str


class Colour(enum.Enum):
    RED = "red"


class Text(str):
    pass


@dataclasses.dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        (Reply(label="a"), {"label": "a"}),
        (Point(1), {"x": 1}),
        (Colour.RED, "red"),
        (Text("sub"), "sub"),
        (b"bytes", "bytes"),
        ((np.float32(0.5), np.bool_(True), np.arange(2), np.str_("a")), [0.5, True, [0, 1], "a"]),
        (float("nan"), None),
        (10**30, 10**30),
        ({"label": "a", "raw": ...}, {"label": "a", "raw": "<not JSON> Ellipsis"}),
        ({Text("key"): Point(b"a"), 1: {2}}, {"key": {"x": "<not JSON> b'a'"}, "1": [2]}),
    ],
)
def test_outputs_are_stored_as_json(output, stored):
    assert results_of(lambda _: output, [0]) == [stored]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "make", [object, bytearray, circular, lambda: nested(900), lambda: iter("ab"), lambda: "\ud800"]
)
def test_an_output_with_no_json_form_is_an_error_of_that_case(make):
    unstorable, fine = outcomes_of(lambda n: n or make(), [0, 1])
    assert unstorable.error
    assert unstorable.output is None
    assert fine.output == b"1"


def test_an_errors_text_is_short_and_valid_unicode():
    def system(_):
        raise ValueError("\ud800" + "x" * 10**6)

    (outcome,) = outcomes_of(system, [0])
    assert outcome.error.encode().startswith(rb"ValueError: \ud800xx")
    assert len(outcome.error) < 1100
