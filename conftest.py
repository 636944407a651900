import json
import os
import shutil
from pathlib import Path

import pytest

# Notebook kernels inherit this.
os.environ["GANCOND_PRESET"] = "smoke"


def pytest_sessionstart(session):
    """Clear earlier smoke runs of the notebooks, which would otherwise be resumed instead of trained."""
    if hasattr(session.config, "workerinput"):  # Once is enough, and another worker may have begun.
        return
    for record in Path(__file__).parent.glob("notebooks/runs/*/run.json"):
        if json.loads(record.read_text())["preset"] == "smoke":
            shutil.rmtree(record.parent)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("GANCOND_DATA", "GANCOND_DATA"))
    if not folder.is_dir():
        pytest.skip("GANCOND_DATA does not name a folder of real data")
    return folder
