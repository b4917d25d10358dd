from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, so the default store is its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLUSTERGATE_STORE", raising=False)


@pytest.fixture(scope="session")
def public_data():
    """Public evaluation results, which are kept beside the checkout rather than in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation results are not beside this checkout")
    return folder
