"""Run ch2_texture on several images and methods, and write book/tables/texture.csv."""

from pathlib import Path

from gancond.runs.sweeps import notebook_job, sweep

ROOT = Path(__file__).parents[1]
RUNS = [
    *({"image": image} for image in ("grass", "gravel", "immunohistochemistry")),
    *({"method": method, "steps": 1000} for method in ("cgan", "map", "pacgan", "energy")),
    {"method": "energy", "steps": 1000, "lam": 0},
]


if __name__ == "__main__":
    common = {"image": "brick", "preset": "laptop", "comparison_steps": 0}
    runs = sweep(notebook_job(ROOT / "notebooks/ch2_texture.ipynb"), [common | run for run in RUNS], "runs/textures")
    scores = ["mse", "spread", "blend", "frechet", "frechet_of_interpolation"]
    table = runs[["image", "settings.method", "settings.lam", "settings.steps", *scores]]
    table.columns = [name.removeprefix("settings.").replace("_", " ") for name in table.columns]
    table.round(3).to_csv(ROOT / "book/tables/texture.csv", index=False)
