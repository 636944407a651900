# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which network? Tables 2.2 and 2.3
#
# {cite:t}`ruffino` tries five generators on a brick wall, and draws three conclusions. Encoder-decoders meet the
# known pixels better than networks that grow an image from noise. They also learn to ignore their noise, until PacGAN
# cures them. And the $\lambda$ term meets the pixels better than a CGAN does. We run all eleven models again, to see
# which of the three survive at a small scale.
#
# The scale is very small: a tenth of the tables' width, a wall at half its size, and about a minute for each model,
# where the thesis takes 100,000 steps on a GPU. These walls are rough; [the compact generator](ch2_texture.ipynb) is
# the one made for minutes.

# %% tags=["parameters"]
steps = None  # training steps for each model; None takes the preset's
seeds = 1  # runs of each model; the tables give their median
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from skimage.transform import downscale_local_mean

from gancond import plots
from gancond.data.patches import constraint_maps, draw_windows, three_parts
from gancond.data.textures import load_texture
from gancond.metrics import frechet
from gancond.metrics.reconstruction import reconstruction_scores
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.parameters import ArchitecturesParameters
from gancond.runs import Run
from gancond.runs.sweeps import grid, local_executor, sweep

p = ArchitecturesParameters.from_notebook(globals())
run = Run.begin("ch2_architectures", p)

# %% [markdown]
# ## The networks
#
# | `architecture` | Table | The map enters | The noise enters | Between them |
# |---|---|---|---|---|
# | `up_dil` | C.5 | at full size | first, and is enlarged | four dilated convolutions |
# | `up_encdec` | C.6 | at full size | first, and is enlarged | an encoder and a decoder, with skips |
# | `unet` | C.7 | first | at an eighth of the size | skips |
# | `res` | C.8 | first | at an eighth of the size | six residual blocks |
# | `unet_res` | C.9 | first | at an eighth of the size | both |
#
# Each faces the PatchGAN of table C.4. `map` is algorithm 3, `pacgan` is algorithm 4, and `cgan_pac` is a CGAN whose
# discriminator sees two images with their maps. The epoch is chosen on one part of the wall that training does not
# see, and scored on another.

# %%
wall = downscale_local_mean(load_texture("brick"), 1 if p.preset == "thesis" else 2)
train, validation, test = three_parts(wall)
truth = draw_windows(test, (64, 64), 4 if p.preset == "smoke" else 48, p.seed)
known = constraint_maps(truth, 0.005, p.seed)
small = {"steps": 1800, "patch": 48, "widths": (6, 16, 16), "lr": 5e-3, "discriminator_lr": 3e-3}
common = (small if p.preset == "laptop" else {}) | p.model_dump(
    include={"steps", "preset", "device"}, exclude_none=True
)


def experiment(folder, method, **point):
    # A packed method draws two images for each of its batch, so it gets half the batch.
    batch = {"batch": 4 if method == "map" else 2} if p.preset == "laptop" else {}
    held = None if p.preset == "smoke" else validation
    model = Reconstructor.fit(
        train, validation=held, method=method, checkpoints=folder, progress=False, **point, **common, **batch
    )
    samples = np.stack([model.sample(y, 2, seed=index, exact=False) for index, y in enumerate(known)])
    np.save(folder / "samples.npy", samples[0])
    return reconstruction_scores(truth, known, samples, wall.var())


seeds, encoders = range(p.seed, p.seed + p.seeds), ["res", "unet", "unet_res"]
points = grid(method=["map"], architecture=["up_dil", "up_encdec", *encoders], seed=seeds)
points += grid(method=["pacgan", "cgan_pac"], architecture=encoders, seed=seeds)
with local_executor(p) as executor:
    runs = sweep(experiment, points, run.out_dir / "sweep", executor)

# %% mystnb={"image": {"alt": "For each model, two samples for one map, side by side; last, the true patch."}}
first = runs[runs.seed == p.seed]
pairs = {
    f"{row.architecture}, {row.method}": np.insert(np.hstack(np.load(row.Index / "samples.npy")), [64] * 3, np.nan, 1)
    for row in first.itertuples()
}
_, axes = plots.panels(len(pairs) + 1, 1.7)
for axis, (name, pair) in zip(axes, (pairs | {"the true patch": truth[0]}).items(), strict=True):
    axis.imshow(pair, cmap="gray", vmin=wall.min(), vmax=wall.max())
    axis.set(title=name, xticks=[], yticks=[], frame_on=False)

# %% [markdown]
# ## The tables
#
# [The texture notebook](ch2_texture.ipynb) defines our scores. The thesis's are set beside them: its MSE at the epoch
# of best FID, divided by its wall's variance of about 0.30 as ours is. Its FID comes from another extractor, so only
# the order can be compared.

# %%
thesis = pd.DataFrame(
    [
        (0.7057, 0.0949, "yes"), (0.9809, 0.1509, "yes"),
        (0.0476, 0.0458, "no"), (0.4559, 0.0442, "no"), (0.0338, 0.0382, "no"),
        (0.4896, 0.0350, "yes"), (0.2171, 0.0672, "yes"), (0.0302, 0.0431, "yes"),
        (0.2951, 0.0234, ""), (0.4828, 0.0518, ""), (0.2250, 0.0428, ""),
    ],
    columns=["mse", "FID", "diverse"],
).assign(mse=lambda published: published.mse / 0.30)  # fmt: skip
measured = runs.groupby(["method", "architecture"], sort=False)[["mse", "frechet", "spread"]].median()
pd.concat({"measured": measured, "thesis": thesis.set_axis(measured.index)}, axis=1).round(3)

# %%
plain, packed = measured.loc["map"], measured.loc["pacgan"]
claims = {
    "the best encoder-decoder meets the pixels best": plain.mse[encoders].min() < plain.mse[:2].min(),
    "encoder-decoders have less spread than growers": plain.spread[encoders].max() < plain.spread[:2].min(),
    "packing raises each encoder-decoder's spread": (packed.spread > plain.spread[encoders]).all(),
    "packing costs UNet-Res nothing at the pixels": packed.mse["unet_res"] <= plain.mse["unet_res"],
    "lambda beats the CGAN at the pixels": (packed.mse < measured.loc["cgan_pac"].mse).all(),
}
pd.Series(claims).map({True: "held", False: "did not hold"}).to_frame("here")

# %% [markdown]
# **All three conclusions survive**, from one seed. UNet-Res is the best at the pixels here as there. Without packing,
# each encoder-decoder draws the same wall twice, and packing restores the spread. The $\lambda$ term beats the CGAN
# about tenfold or more for both U-Nets.
#
# Two details differ. In the thesis packing costs UNet-Res nothing at the pixels, while here it costs both accuracy and
# realism. And `res`, the thesis's runner-up, does not learn to meet the pixels in this time, by any method: with no
# skips, each must pass through the coarsest level.

# %% tags=["hide-input"]
assert np.isfinite(measured).all(axis=None)
if (p.preset, p.steps) == ("laptop", None):
    assert packed.spread.mean() > plain.spread[encoders].mean(), measured
scores = measured.reset_index().to_dict("records")
run.finish({"scores": scores, "claims": claims, "frechet_extractor": frechet.EXTRACTOR, "frechet_patches": len(truth)})

# %% [markdown]
# ## Exercise
#
# ```{exercise}
# :label: architectures-reach
# How far from a known pixel can `up_dil` respond to it? At 0.5 %, how many known pixels does an output pixel see?
# ```
#
# ```{solution} architectures-reach
# :class: dropdown
# The dilations add up to $1 + 2 + 3 + 4$, and the last layer adds 1: 11 pixels each way. A window of $23^2$ holds 2.6
# known pixels on average. That is too few to work out where a joint runs, so the noise must decide, and the network
# stays diverse.
# ```
