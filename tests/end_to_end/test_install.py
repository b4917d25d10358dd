"""The package works away from the checkout, with nothing but what it ships."""

import os
import subprocess
import sys

from tests.conftest import ROOT


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, words)], check=True)


def test_a_wheel_runs_the_worked_example_even_with_nowhere_to_cache_kernels(tmp_path):
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist", ROOT)
    pip("install", "--no-deps", "--no-index", "--target", "site", *tmp_path.glob("dist/*.whl"))
    # A file where each cache folder would go stands in for a read-only container.
    blocked = tmp_path / "site" / "clustergate_kernels" / "__pycache__"
    for cached in blocked.glob("*"):
        cached.unlink()
    blocked.rmdir()
    blocked.touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    environment = os.environ | nowhere | {"PYTHONPATH": str(tmp_path / "site")}

    def run(*words):
        return subprocess.run(words, env=environment, capture_output=True, text=True)

    where = run(sys.executable, "-c", "import clustergate; print(clustergate.__file__)")
    assert where.stdout.startswith(str(tmp_path))
    assert run("site/bin/clustergate", "init").returncode == 0
    done = run("site/bin/clustergate", "run", "--report", "report.html")
    assert done.returncode == 3
    assert "[65.2%, 94.6%]" in done.stdout
    assert "[65.2%, 94.6%]" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert done.stderr.count("Compiling the statistics kernels") == 1
