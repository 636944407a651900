"""Race the default texture run against table C.9's network in a plain float32 loop, given ten times as long.

Both run on one thread and are timed in CPU seconds. Writes book/tables/quality.csv.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from gancond.data.patches import Patches, constraint_maps, draw_windows, three_parts
from gancond.data.textures import load_texture
from gancond.metrics.reconstruction import reconstruction_scores
from gancond.nets.discriminators import PatchGAN
from gancond.nets.generator import Generator
from gancond.nets.thesis import GENERATORS
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.sampling import draw
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.tasks import ReconstructionTask
from gancond.reconstruction.values import Continuous

# The thesis's rate of 1e-5 and patches of 160 would leave it at noise, so it gets settings for a short run.
BASELINE = Settings(method="map", architecture="unet_res", steps=1, patch=64, batch=4, lr=1e-4)

torch.set_num_threads(1)
texture = load_texture("brick")
train, validation, test = three_parts(texture)
truth = draw_windows(test, [min(side, 128) for side in test.shape], 48)
known = constraint_maps(truth, BASELINE.density)
cells = train[..., None].astype(np.float32)
values, rows = Continuous.of(cells), []


def record(name: str, generator: Generator, seconds: float, steps: int) -> None:
    samples = np.stack([draw(generator, values, y[..., None], 2, seed, exact=False) for seed, y in enumerate(known)])
    scores = reconstruction_scores(truth, known, samples[..., 0], float(texture.var()))
    rows.append({"network": name, "CPU seconds": round(seconds), "steps": steps} | scores)
    print(rows[-1], flush=True)


started = time.process_time()
model = Reconstructor.fit(train, validation=validation, preset="laptop", device="cpu", progress=False)
allowance = time.process_time() - started
record("default", model.generator, allowance, model.settings.steps)

torch.manual_seed(0)
networks = GENERATORS["unet_res"](1, 64, False), PatchGAN(ReconstructionTask.discriminator_channels(1, BASELINE))
task = ReconstructionTask(*networks, Patches(values.encode(cells), (BASELINE.patch,) * 2), values, BASELINE)
phases = [(phase, torch.optim.Adam(phase.parameters, BASELINE.lr, (0.5, 0.999))) for phase in task.phases()]
rng, spent, steps = torch.Generator(), 0.0, 0
for multiple in (1, 2, 4, 6, 8, 10):
    while spent < multiple * allowance:
        started = time.process_time()
        batch = task.batch(rng.manual_seed(steps))
        for phase, optimiser in phases:
            optimiser.zero_grad()
            sum(phase.terms(batch).values()).backward()
            optimiser.step()
        spent, steps = spent + time.process_time() - started, steps + 1
    record("table C.9", task.generator, spent, steps)
pd.DataFrame(rows).round(3).to_csv(Path(__file__).parents[1] / "book/tables/quality.csv", index=False)
