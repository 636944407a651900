"""Tables of sweeps that are too long for a notebook. ``benchmarks/images.py`` makes them."""

from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent


def study(name: str) -> pd.DataFrame:
    """One row for each run of the study ``name``."""
    return pd.read_csv(FOLDER / f"{name}.csv")
