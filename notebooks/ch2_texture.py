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
# # A texture from one pixel in two hundred
#
# Throw away 99.5 % of a photograph of a wall. No method can bring back *that* wall, because too many walls
# pass through the pixels that are left. What we can ask for is any number of walls that look real and that
# all agree with those pixels. This notebook trains a network that draws them, one forward pass each, by the
# method of section 2.4 of {cite:t}`ruffino`.
#
# It is also a program. To run it on a photograph of your own, grey or colour:
#
# ```bash
# papermill notebooks/ch2_texture.ipynb out.ipynb -p image wall.jpg -p lam 1
# ```
#
# The text describes the run with the parameters below, on a brick wall.

# %% tags=["parameters"]
lam = 1.0  # weight of the error at the known pixels
image = "brick"  # brick, grass, gravel, immunohistochemistry, or the path of an image file
method = None  # energy, pacgan, map or cgan; None takes the preset's
architecture = None  # compact or unet_res; None takes the preset's
density = 0.005  # share of pixels that are known
steps = None  # training steps; None takes the preset's
comparison_steps = None  # steps for the two short runs that show diversity; 0 leaves them out
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters and the image

# %% tags=["hide-input"]

import numpy as np
import pandas as pd

from gancond import plots
from gancond.data.patches import constraint_maps, draw_windows, three_parts
from gancond.data.textures import load_texture
from gancond.metrics import frechet
from gancond.metrics.reconstruction import interpolate, reconstruction_scores
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.parameters import TextureParameters
from gancond.reconstruction.tasks import ReconstructionTask
from gancond.runs import Run

p = TextureParameters.from_notebook(globals())
texture = load_texture(p.image)
if min(texture.shape[:2]) < 64:
    raise ValueError(f"image {p.image} has shape {texture.shape}; it needs at least 64 pixels a side")
run = Run.begin("ch2_texture", p)

# %% [markdown]
# ## The problem
#
# An image $x$ is seen through a mask $M$ of ones and zeros. What is left is the *constraint map*
#
# $$
# y = M \odot x .
# $$ (texture-map)
#
# We have one photograph, and cut it in three. Training sees three quarters. The rest is split between validation, which
# chooses the epoch to keep, and the test, from which every map and score below comes. The test strip is small, so its
# 48 windows overlap heavily.

# %% mystnb={"image": {"alt": "Five real patches, and under each the few pixels of it that are known."}}
train, validation, test = three_parts(texture)

truth = draw_windows(test, [min(side, 128) for side in test.shape[:2]], 48, p.seed)
known = constraint_maps(truth, p.density, p.seed)
masks = ~np.isnan(known.reshape(*known.shape[:3], -1)[..., 0])

scale = {"vmin": np.nanmin(texture), "vmax": np.nanmax(texture)}
_, axes = plots.image_grid({"real patch, x": truth[:5], "constraint map, y": known[:5]}, **scale)
for axis, y, mask in zip(axes[1], known, masks, strict=False):
    shades = (y[mask].reshape(mask.sum(), -1) - scale["vmin"]) / (scale["vmax"] - scale["vmin"])
    axis.scatter(*np.nonzero(mask)[::-1], s=14, c=shades * np.ones(3), edgecolors="black", linewidths=0.3)
    axis.set_frame_on(True)

# %% [markdown]
# The known pixels are drawn larger than they are. A bright one says that a joint passes there, but not which
# way it runs. That has to come from knowing what walls look like.
#
# ## From the MAP estimate to a loss
#
# By Bayes' rule, and since $p(y)$ does not depend on $x$, the most probable image given the map is
#
# $$
# x^\star = \arg\max_x \; \underbrace{\log p(y \mid x)}_{\text{fits the pixels}}
# + \underbrace{\log p(x)}_{\text{looks real}} .
# $$ (texture-posterior)
#
# Solving this afresh for every map is slow, and gives one answer. Instead we train a generator $G(y, z)$,
# where $z$ is noise, to make both terms large on average (the thesis's eq. 2.23).
#
# **The likelihood.** Suppose that $G$ misses each known pixel by an independent Gaussian error of variance
# $\sigma^2$. Then, up to a constant,
#
# $$
# -\log p\big(y \mid G(y, z)\big) = \frac{1}{2\sigma^2} \, \big\| y - M \odot G(y, z) \big\|^2 .
# $$ (texture-likelihood)
#
# **The prior.** Nobody can write down $p(x)$ for walls, so a discriminator $D$ stands in for it: it learns to
# tell real patches from generated ones, and $G$ is rewarded for passing as real. This is a substitution and
# not an identity. The game is won when generated images are *distributed* like real ones, which suits us
# better than sending every sample to the single most probable wall.
#
# Together they give the thesis's eq. 2.26, where $|M|$ counts the known values:
#
# $$
# \begin{aligned}
# \min_G \max_D \;\; & \mathbb{E}_x \log D(x) + \mathbb{E}_{y, z} \log\big(1 - D(G(y, z))\big) \\
# & + \frac{\lambda}{|M|} \, \mathbb{E}_{y, z} \big\| y - M \odot G(y, z) \big\|^2 .
# \end{aligned}
# $$ (texture-objective)
#
# So $\lambda$, the parameter `lam`, plays the part of $|M| / 2\sigma^2$: it says how far we trust the
# pixels. We divide by $|M|$ and standardise the image, so that one value means the same at any size and
# contrast. As is usual, $G$ minimises $-\log D$ in place of $\log(1 - D)$, which has more gradient while $G$
# is still poor.
#
# ## Keeping the noise alive
#
# Nothing in {eq}`texture-objective` makes $G$ use $z$. The maps are random already, so a generator that
# draws one wall for each map satisfies $D$, and finds the pixels easier to hit. There are four methods here:
#
# | `method` | $D$ is shown | $G$ also minimises |
# |---|---|---|
# | `cgan`, the baseline {cite:p}`mirza2014` | an image and its map | nothing |
# | `map`, the thesis's algorithm 3 | an image | the $\lambda$ term |
# | `pacgan`, its algorithm 4 {cite:p}`lin2018` | two real images, or two samples for one map | the $\lambda$ term |
# | `energy`, this book's default | an image and an estimate of its mean | the $\lambda$ term and {eq}`texture-energy` |
#
# `map` is named for the MAP estimate, and not for the constraint map. PacGAN lets $D$ notice that two samples are
# twins. The last method asks for spread directly. In training we know the patch $x$ that a map came from, so we draw
# two samples and add, averaged over the pixels,
#
# $$
# \mathbb{E} \, \big| G(y, z) - x \big| \; - \; s \, \mathbb{E} \, \big| G(y, z) - G(y, z') \big| .
# $$ (texture-energy)
#
# With $s = 1/2$ this is the *energy score* {cite:p}`gneiting2007`, which is lowest when each pixel has its
# true distribution given the map. A small network under an adversary stays short of that spread, so the
# default $s$ is a little larger. Here are the generator's terms, as the package computes them.

# %% tags=["hide-input"]
plots.listing(ReconstructionTask.generator_terms)

# %% [markdown]
# ## Training
#
# The compact generator works at a quarter of the resolution and below, which is what makes minutes on a CPU
# enough. Its last layer moves each known pixel, with its neighbours, a learned share of the way to its
# value. The `energy` method starts with a few seconds of plain regression from maps to patches; $D$ then sees
# that blurred estimate beside each image. If the run is interrupted, running it again resumes from the last epoch.

# %% tags=["hide-output"]
common = {
    "channel_axis": -1 if texture.ndim == 3 else None,
    "checkpoints": run.checkpoints,
    **p.model_dump(include={"lam", "density", "architecture", "preset", "seed", "device"}),
}
model = Reconstructor.fit(train, validation=validation, method=p.method, steps=p.steps, **common)
model.save(run.out_dir / "model.safetensors")

# %% mystnb={"image": {"alt": "Generator losses, discriminator loss and validation measures against the step."}}
_ = plots.training_curves(model.history)

# %% [markdown]
# Neither adversarial loss heads for zero, since each player gains at the other's cost: a discriminator reduced to
# guessing scores $2 \log 2 \approx 1.39$. Progress shows better in the validation measures, which are defined with the
# scores below. The dotted line marks the epoch that is kept, the one with the lowest `score`:
# $\sqrt{\text{mse} + \text{frechet} + \max(0, 1 - \text{spread})^2}$.
#
# ## Several walls for one map
#
# Every sample on this page is the network's own output, with `exact=False`. By default, `sample` goes on to
# remove what error is left at the known pixels.


# %% mystnb={"image": {"alt": "Three true patches, each beside four different samples drawn from its map."}}
def draw(model, n):
    return np.stack([model.sample(y, n, seed=index, exact=False) for index, y in enumerate(known)])


samples = draw(model, 4)
titles = ["true patch", *(f"sample {k + 1}" for k in range(4))]
_ = plots.image_grid({f"map {i + 1}": [truth[i], *samples[i]] for i in range(3)}, titles, **scale)

# %% [markdown]
# Along a row the long joints stay in about the same places, because each crosses several known pixels. The
# short joints often cross none, and those move from sample to sample. Where a long joint crosses few, the
# generator can lose its way and bend or break it.
#
# ## Which constraints are met
#
# As in the thesis's figure 2.2, we mark each known pixel. A blue ring is met, to within a quarter of the
# image's standard deviation; an orange cross is not.

# %% mystnb={"image": {"alt": "Three samples with a ring on each known pixel that is met and a cross on each other."}}
variance = float(np.nanvar(texture, axis=(0, 1)).mean())
errors = np.abs(samples[:, 0] - truth).reshape(*masks.shape, -1).max(-1)
met = masks & (errors <= 0.25 * variance**0.5)

titles = [f"{met[i].sum()} of {masks[i].sum()} met" for i in range(3)]
_, axes = plots.image_grid({"sample": samples[:3, 0]}, titles, **scale)
for axis, good, mask in zip(axes[0], met, masks, strict=False):
    plots.mark(axis, good, plots.SKY, size=24)
    plots.mark(axis, mask & ~good, plots.ORANGE, "x", size=40)

# %% [markdown]
# ## The loss of diversity, and its cure
#
# This is the experiment of the thesis's figure 2.6. We train algorithms 3 and 4 briefly, draw two samples
# for one map from each, and subtract them. Black means that the noise changed nothing.

# %% mystnb={"image": {"alt": "Two samples and their difference for each method. Algorithm 3's is nearly black."}}
short = max(1, model.settings.steps // 6) if p.comparison_steps is None else p.comparison_steps
ensembles = {
    f"{name}, {short} steps": draw(Reconstructor.fit(train, method=name, steps=short, progress=False, **common), 2)
    for name in (("map", "pacgan") if short else ())
}
ours = f"{model.settings.method}, {model.settings.steps} steps (main run)"
ensembles[ours] = samples[:, :2]

rows = {name.split(",")[0] + "\n" + name.split(",")[1]: s[0] for name, s in ensembles.items()}
rows = {name: [a, b, scale["vmin"] + np.abs(a - b)] for name, (a, b) in rows.items()}
figure, _ = plots.image_grid(rows, ["first sample", "second sample", "difference"], **scale)
figure.set_size_inches(0.75 * figure.get_size_inches())

# %% [markdown]
# Algorithm 3 draws nearly the same wall twice, as the thesis found. Packing brings the differences back, and
# so does the energy score. Packing has a price, though. It asks two samples for one map to pass for two
# unrelated images, which the known pixels forbid, and the walls suffer. These runs are short as well;
# [the measurements page](../book/measurements.md) compares all four methods at equal length.
#
# ## Scores
#
# - `mse` is the mean squared error at the known pixels (the thesis's eq. 2.27) over the image's variance.
# - `spread` is the mean absolute difference of two samples, over that of a sample and the true patch. It is
#   0 if the noise is ignored, and 1 if the truth is just one more sample.
# - `blend` is how much known pixels differ from their neighbours, over the same in the real image. Pasted
#   pixels would send it far above 1.
# - `frechet` is the Fréchet distance between real and generated patches, on measures of local contrast along
#   four directions at three scales. It needs no download, and cannot be compared with the thesis's FID.
#
# Interpolating the known pixels is the baseline that learns nothing. Real patches from the training part, which ignore
# the maps, show how far apart two parts of the same photograph are. Samples can beat them, because their maps come from
# the test part. The short run of `map` is still learning the pixels.

# %%
ensembles["interpolation"] = np.stack([[interpolate(y)] * 2 for y in known])
others = draw_windows(train, np.minimum(truth.shape[1:3], train.shape[:2]), 2 * len(truth), p.seed)
scores = {name: reconstruction_scores(truth, known, s, variance) for name, s in ensembles.items()}
scores["training patches"] = {"frechet": frechet.texture_distance(truth, others)}
pd.DataFrame(scores).T.round(3)

# %% [markdown]
# For scale, the thesis's best diverse model has an error of 0.030 (its table 2.2) on another wall, whose
# variance is about 0.30: an `mse` of 0.10. Interpolation meets every pixel and looks nothing like a wall,
# which is why no single score is enough.
#
# The last cell checks this page's claims when the parameters are the ones that it describes, and writes
# `metrics.json`.

# %% tags=["hide-input"]
result = scores[ours]
assert np.isfinite(samples).all() and np.isfinite(list(result.values())).all()
assert np.array_equal(model.sample(known[0])[0][masks[0]], known[0][masks[0]])
described = (p.preset, p.image, p.lam, p.density) == ("laptop", "brick", 1, 0.005)
if described and (p.method, p.architecture, p.steps) == (None, None, None):
    assert result["mse"] <= 0.05 and result["spread"] >= 0.5 and result["blend"] <= 1.5, result
    assert result["frechet"] <= scores["interpolation"]["frechet"] / 5, scores

run.finish(
    {
        **result,
        "constraints_met": met.sum() / masks.sum(),
        "frechet_of_interpolation": scores["interpolation"]["frechet"],
        "frechet_extractor": frechet.EXTRACTOR,
        "frechet_patches": {"real": len(truth), "generated": 2 * len(truth)},
        "comparison": scores,
        "settings": model.settings.model_dump(),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: texture-laplace
# Suppose that the errors at the known pixels follow a Laplace distribution, $p(e) \propto \exp(-|e| / b)$.
# What replaces the last term of {eq}`texture-objective`? When would you prefer it?
# ```
#
# ```{solution} texture-laplace
# :class: dropdown
# The negative log-likelihood is $\| y - M \odot G \|_1 / b$, so the squared error becomes an absolute one.
# One large miss then costs no more than many small ones. That suits data with a few faulty pixels, which the
# generator should be free to ignore.
# ```
#
# ```{exercise}
# :label: texture-proper
# A pixel is 1 with probability $p$ and otherwise 0. The generator makes it 1 with probability $q$. Which $q$
# minimises {eq}`texture-energy` for $s = 1/2$? And for $s = 0$?
# ```
#
# ```{solution} texture-proper
# :class: dropdown
# The first term is $q(1 - p) + p(1 - q)$ and the second is $2 s \, q (1 - q)$. For $s = 1/2$ their difference
# is $(q - p)^2 + p(1 - p)$, which is lowest at $q = p$. For $s = 0$ it is linear in $q$, so $q$ goes to 0 or
# 1: an absolute error alone destroys diversity.
# ```
#
# ```{exercise}
# :label: texture-lam
# Predict what `-p lam 0` does to `mse`, first with `-p method map` and then with the default. Run both.
# ```
#
# ```{solution} texture-lam
# :class: dropdown
# With `map`, no term ties a sample to its map any more: it is a plain GAN. Two unrelated images differ by
# twice the variance, so expect an `mse` of up to 2. With `energy`, the first term of {eq}`texture-energy` still draws
# samples towards the truth, but gives the known pixels no more weight than any others, so `mse` rises, but by
# less. [The measurements page](../book/measurements.md) has that run.
# ```
