import importlib.util
import sys

import pytest

SOURCE = """
from clustergate_kernels.compiling import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Each call gives the kernel as a new process would find it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    path = tmp_path / "toy_kernel.py"
    path.write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_cut_cache_file_is_passed_over_and_then_replaced(load, tmp_path, pattern, kept):
    assert load()(1) == 2
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert load()(2) == 4
    assert load()(3) == 6
    assert file.stat().st_size > 200


def test_a_full_disk_under_the_cache_does_not_stop_a_kernel(load, tmp_path):
    resource = pytest.importorskip("resource")
    double, limits = load(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        doubled = double(2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert doubled == 4
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_kernel_runs_where_no_folder_can_hold_a_cache():
    names = {}
    exec(SOURCE, names)  # Numba finds no place for code that has no file, and raises alike.
    assert [names["double"](x) for x in (1, 2)] == [2, 4]
