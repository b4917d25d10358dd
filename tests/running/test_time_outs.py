"""From calls that hang to a decision."""

import asyncio

import pytest
from tests.running.projects import config_for, numbers, run

import clustergate as cg

P95 = {"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95}


def hanging(percent):
    async def system(number):
        await asyncio.sleep(60 * (number % 100 < percent))
        return number

    system = {"callable": system, "timeout_s": 0.3}
    return config_for(system, numbers(400), concurrency=400)


def limit(metric, most, **settings):
    return {"metrics": [P95], "rules": [{"id": "fast", "metric": metric, "max": most} | settings]}


@pytest.mark.parametrize(
    ("percent", "settings"), [(90, {}), (8, {"max_missing_fraction": 0.1})], ids=["90%", "8%"]
)
def test_calls_that_hang_block_a_rule_on_the_tail(percent, settings):
    assert not run(hanging(percent), limit("p95", 300, **settings)).allowed
    for most in (250, 300):
        assert not cg.gate("latest", limit("p95", most, **settings)).allowed


def test_a_hang_or_two_lie_beyond_the_quantile():
    assert run(hanging(1), limit("p95", 250)).allowed


def test_in_a_mean_a_time_out_blocks_unless_accepted_and_then_counts_at_the_limit():
    assert not run(hanging(8), limit("latency_ms", 200)).allowed
    accepted = cg.gate("latest", limit("latency_ms", 200, max_missing_fraction=0.1))
    assert accepted.allowed
    assert accepted.decisions[0].estimate >= 0.08 * 300
    assert not cg.gate("latest", limit("latency_ms", 20, max_missing_fraction=0.1)).allowed
