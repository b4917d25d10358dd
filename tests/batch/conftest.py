import pytest
from tests.store.support import add, day, suite

from clustergate.store.runs import open_store


@pytest.fixture
def nights():
    """Twelve stored runs, oldest first, whose names alternate between `a` and `b`."""
    store = open_store(None)
    return [add(store, "ab"[n % 2], day(n), suite(n, rate=0.95 - n * 0.045)) for n in range(12)]
