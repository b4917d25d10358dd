import asyncio
import contextvars
import dataclasses
import enum
import json
import sys
import threading
import time

import numpy as np
import pydantic
import pytest

from clustergate.execute.calls import call_each


def outcomes_of(function, inputs, concurrency=4, timeout=None):
    texts = [json.dumps(value) for value in inputs]
    batches = call_each(function, texts, concurrency=concurrency, timeout=timeout)
    outcomes = sorted(outcome for batch in batches for outcome in batch)
    assert [outcome.position for outcome in outcomes] == list(range(len(texts)))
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

    assert results_of(system, [0, 1], concurrency=1, timeout=0.3) == ["timed out after 0.3 s", 1]
    assert cancelled.is_set()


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
    batches = call_each(system, ["0"] * 10_000, concurrency=2, timeout=None)
    next(batches)
    batches.close()
    count = len(seen)
    time.sleep(0.1)
    assert len(seen) <= count + 2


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
