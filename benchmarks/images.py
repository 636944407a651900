"""Run a study of section 2.4.2 on a set under GANCOND_DATA, and write its table for ch2_images to plot."""

import argparse
from pathlib import Path
from typing import Any

from gancond.data.image_sets import load_images
from gancond.metrics.extractors import Extractor
from gancond.reconstruction import Reconstructor, studies
from gancond.reconstruction.protocol import Trial, split_validation
from gancond.runs.sweeps import grid, sweep

SEEDS = range(3)
# Algorithm 3 with lam 0 is a plain GAN.
LAM_STUDY = grid(method=["cgan"], lam=[0], seed=SEEDS) + grid(
    method=["map"], lam=[0, 1, 3, 10, 30, 100, 1000], seed=SEEDS
)
POINTS = {
    "mnist": LAM_STUDY,
    "fashion_mnist": LAM_STUDY,
    "cifar10": grid(method=["cgan"], lam=[0], seed=SEEDS) + grid(method=["map"], lam=[10], seed=SEEDS),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=POINTS)
    name = parser.parse_args().dataset
    data = load_images(name)
    extractor = Extractor.trained_on(data)
    (train, validation), test = split_validation(data), Trial.of(data.test, 0.005, extractor)
    about = {"extractor": extractor.name, "accuracy": extractor.accuracy(data.test, data.test_labels)}

    def job(folder: Path, **point: Any) -> dict[str, Any]:
        model = Reconstructor.fit_set(
            train, validation=validation, extractor=extractor, preset="laptop", progress=False, **point
        )
        model.save(folder / "model.safetensors")
        return test.run(model.sample_each) | {"steps": model.settings.steps}

    table = sweep(job, POINTS[name], f"runs/study-{name}").assign(**about)
    table.to_csv(studies.FOLDER / f"{name}.csv", index=False, float_format="%.4g")
