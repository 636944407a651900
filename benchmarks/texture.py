"""Run ch2_texture on several images and methods, and write book/tables/texture.csv."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
RUNS = [
    *({"image": image} for image in ("grass", "gravel", "immunohistochemistry")),
    *({"method": method, "steps": 1000} for method in ("cgan", "map", "pacgan", "energy")),
    {"method": "energy", "steps": 1000, "lam": 0},
]


def run(parameters: dict) -> dict:
    folder = ROOT / "runs" / "-".join(["texture", *map(str, parameters.values())])
    if not (folder / "metrics.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        options = json.dumps(parameters | {"preset": "laptop", "comparison_steps": 0, "out_dir": str(folder)})
        command = [sys.executable, "-m", "papermill", ROOT / "notebooks/ch2_texture.ipynb", folder / "out.ipynb"]
        subprocess.run([*command, "-y", options], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    record = json.loads((folder / "metrics.json").read_text())
    results = record["results"]
    return {
        "image": record["parameters"]["image"],
        **{name: results["settings"][name] for name in ("method", "lam", "steps")},
        **{name: results[name] for name in ("mse", "spread", "blend", "frechet")},
        "frechet of interpolation": results["frechet_of_interpolation"],
    }


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pd.DataFrame(pool.map(run, RUNS)).round(3).to_csv(ROOT / "book/tables/texture.csv", index=False)
