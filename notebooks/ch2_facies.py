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
# # From the thesis's GAN to exact wells
#
# The thesis applies [the texture method](ch2_texture.ipynb) to a map of sand channels, and about one well in
# twenty comes out with the wrong facies (its section 2.5). A geologist cannot use a map that contradicts a
# borehole, nor an ensemble whose members are all alike. This lesson takes on both, one change at a time,
# and measures each change.
#
# Every model here is small and has the same short training, on a **synthetic** channel field. Its
# *facies*, or types of rock, are sand (orange) and clay (blue). The last two also train another network first, for as
# many steps again. Short runs with one seed show large effects only. [The report notebook](ch2_subsurface.ipynb) trains
# the final method in full.

# %% tags=["parameters"]
steps = None  # training steps for each model; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import copy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy import stats

from gancond import plots
from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps, draw_windows
from gancond.metrics.ensembles import ensemble_scores
from gancond.metrics.spatial import descriptor_distances
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.figures import Maps
from gancond.reconstruction.parameters import FaciesParameters
from gancond.runs import Run

p = FaciesParameters.from_notebook(globals())
run = Run.begin("ch2_facies", p)

# %% [markdown]
# ## The test
#
# As in the thesis, clay is $-1$ and sand is $+1$. We cut 48 windows from a second field, keep 0.5 % of the cells
# of each as wells, and draw two realisations for each. The scores are:
#
# - `wells`: the share of wells with the wrong facies, and `lone_wells`: the share that are unlike all four of
#   their neighbours, as a pasted cell is.
# - `patterns` and `connectivity`: distances from real windows, in 3 × 3 patterns and in how bodies join up.
# - `brier`: the squared error of the ensemble's probabilities away from the wells.
# - `spread`: the chance that the two realisations differ at a cell. It equals `brier` when the ensemble is as
#   uncertain as it should be.
# - `hog`, `lbp_1` and `lbp_2`: the distances of the thesis's tables 2.6 and 2.7, between histograms of local shapes.

# %%
training, unseen = 2 * channel_field() - 1, 2 * channel_field(seed=1) - 1
truth, reference = draw_windows(unseen, (128, 128), 48), draw_windows(unseen, (128, 128), 400, seed=1)
known = constraint_maps(truth, 0.005)
at_wells = ~np.isnan(known)

budget = p.steps or {"smoke": 2, "laptop": 1100, "thesis": 20_000}[p.preset]
common = {"categorical": True, "steps": budget, "patch": 64, "batch": 4, "momentum": 0.5, "progress": False}
common |= p.model_dump(include={"preset", "seed", "device"}) | {"checkpoints": run.checkpoints}
common |= {"architecture": "compact"}
outputs, scores = {}, {}


def train(**settings):
    # PacGAN's discriminator is spectrally normalised, and needs a higher rate to keep up.
    rate = {"discriminator_lr": 8e-3} if settings["method"] == "pacgan" else {}
    return Reconstructor.fit(training, **(common | rate | settings))


def draw(model, exact=False):
    return np.stack([model.sample(y, 2, seed=index, exact=exact) for index, y in enumerate(known)])


def measure(**ensembles):
    """Score each ensemble, and show its first case with a cross on every missed well."""
    for name, pairs in ensembles.items():
        outputs[name] = pairs
        scores[name] = ensemble_scores(truth > 0, known, pairs > 0, reference > 0, count=2)
        scores[name] |= descriptor_distances(*((maps > 0).astype(np.uint8) for maps in (reference, pairs)))
    sand = {name: [truth[0] > 0, *(pairs[0] > 0), truth[1] > 0, *(pairs[1] > 0)] for name, pairs in ensembles.items()}
    titles = ["truth", "realisation 1", "realisation 2"] * 2
    _, axes = plots.image_grid(sand, titles, origin="lower", **Maps((0, 1)).scale)
    for row, images in zip(axes, sand.values(), strict=True):
        for column, (axis, image) in enumerate(zip(row, images, strict=True)):
            plots.mark(axis, at_wells[column // 3] & (image != (truth[column // 3] > 0)), "white", "x", size=24)
    return pd.DataFrame(scores).T.round(4)


# %% [markdown]
# ## The thesis's three methods
#
# CGAN shows the wells to the discriminator and hopes. MAP adds the squared error at the wells, as in
# {eq}`texture-objective`. PacGAN shows the discriminator two realisations at once. All three draw grey
# levels between $-1$ and $1$, which we cut at zero. White crosses are missed wells.

# %% mystnb={"image": {"alt": "Two true fields and two realisations of each from CGAN, MAP and PacGAN."}}
models = {method: train(method=method, likelihood="gaussian") for method in ("cgan", "map", "pacgan")}
measure(**{method: draw(model) for method, model in models.items()})

# %% [markdown]
# The $\lambda$ term does what the thesis claims: MAP misses about a fifth as many wells as CGAN. But both
# ignore their noise, so each pair of realisations is one map drawn twice, and a confident wrong map earns a poor
# Brier score. PacGAN overcorrects. Its realisations differ almost as much as if there were no wells, and it misses
# about one well in eight.
#
# ## A likelihood that suits facies
#
# The squared error came from assuming Gaussian misses, {eq}`texture-likelihood`. The thesis's figure 2.11 checks
# that assumption, and so do we. It proposes a mixture: a Gaussian for the hits, and an exponential at each of
# $\pm 2$ for the misses.

# %% mystnb={"image": {"alt": "A histogram of errors at the wells, with a Gaussian and a mixture fitted to it."}}
generator = models["pacgan"].generator.cpu()
y = torch.tensor(np.stack([known == -1, known == 1], 1), dtype=torch.float32)
z = torch.randn(len(y), *generator.noise_shape(y.shape[2:]), generator=torch.Generator().manual_seed(p.seed))
with torch.no_grad():
    grey = 2 * generator(y, y.sum(1, keepdim=True), z).softmax(1)[:, 1].numpy() - 1
errors = (grey - truth)[at_wells]
missed = np.abs(errors) > 1
share, tail = missed.mean(), np.mean(2 - np.abs(errors[missed])) if missed.any() else 1


def gaussian(e):
    return stats.norm.pdf(e, errors.mean(), errors.std())


def mixture(e):
    hits = stats.norm.pdf(e, 0, np.sqrt(np.mean(errors[~missed] ** 2)))
    return (1 - share) * hits + share / 2 * stats.expon.pdf(2 - np.abs(e), scale=tail)


_, axis = plt.subplots(figsize=(6, 3))
axis.hist(errors, np.linspace(-2, 2, 42), density=True, color=plots.SKY, label="errors")
line = np.linspace(-2, 2, 401)
for density, style in ((gaussian, "--"), (mixture, "-")):
    label = f"{density.__name__}: mean log-likelihood {np.log(density(errors)).mean():.2f}"
    axis.plot(line, density(line), style, color="black", label=label)
axis.set(yscale="log", ylim=(1e-3, 200), xlabel="output minus well", ylabel="density")
_ = axis.legend(fontsize=8, loc="upper left")

# %% [markdown]
# The errors of the PacGAN model pile up at 0 and at $\pm 2$, as in the thesis, and the mixture fits them far
# better than the Gaussian does.
#
# Take the mixture to its limit, and an error has only two states, hit and miss. So let the generator give a
# *logit* $\ell_k$ for each facies $k$ at each cell. The likelihood of a well with facies $y$ is then categorical:
#
# $$
# -\log p(y \mid G) = -\ell_y + \log \sum_k e^{\ell_k} .
# $$ (facies-likelihood)
#
# This is the cross-entropy. It keeps pulling on a well however badly it is missed, where a squared error on a
# saturated output has no gradient left, and it serves any number of facies.

# %% mystnb={"image": {"alt": "Realisations from PacGAN with the categorical likelihood."}}
measure(categorical=draw(train(method="pacgan")))

# %% [markdown]
# On its own it changes little: the scores are about those of PacGAN before. The misses came from packing,
# which pulls against the wells, and not from the likelihood. We keep the logits, because the later steps use them.
#
# ## Asking for the right spread
#
# PacGAN punishes twins, but does not say *how much* two realisations should differ. The wells decide that: not
# at all beside a well, and freely far from any. We can learn it without an adversary. A first network, the
# *estimator*, is trained by plain regression to give the probability $\hat p$ of each facies at every cell, and is
# then frozen. The generator reads its features, and the discriminator sees $\hat p$ beside each image. For two
# realisations $f$ and $f'$ of the same wells, the generator also minimises
#
# $$
# \mathbb{E} \, \| f - \hat p \|^2 - \tfrac12 \, \mathbb{E} \, \| f - f' \|^2 = \| \mathbb{E} f - \hat p \|^2 .
# $$ (facies-energy)
#
# On facies maps this is the energy score {eq}`texture-energy`, with $\hat p$ standing in for the true patch,
# which takes much of the noise out of its gradient. It says that the ensemble's mean must be $\hat p$. Since the
# discriminator insists on sharp maps, the only way to average to a probability is to vary. A small network
# still varies too little, so the package uses 0.53 in place of the half, and a tenth more noise when sampling.

# %% mystnb={"image": {"alt": "Realisations from the energy method."}}
measure(energy=draw(train(method="energy", estimate_steps=budget)))

# %% [markdown]
# This has the best Brier score so far, with under a third of PacGAN's misses. After so short a run the spread is
# still under two thirds of what it should be, and the channels are more ragged than MAP's.
#
# ## Sketch first, then draw the outlines
#
# That generator must settle in one pass where every channel goes, and only the adversary tells it how. Regression
# teaches much faster, but gives a blurred mean. *Diffusion* turns means into samples, by asking for several in a row.
#
# Let the *sketch* $s$ hold the share of each facies in every block of 4 × 4 cells. Give the estimator a hint as well as
# the wells $y$: the true sketch under Gaussian noise of size $\sigma$. Regression then makes it a *denoiser*,
#
# $$
# \hat s(u, \sigma) = \mathbb{E} [\, s \mid y, \; s + \sigma \epsilon = u \,] .
# $$ (facies-denoiser)
#
# To draw a sketch, make up the hint: add loud noise to the mean $\hat p$. The denoiser reads a likely course for each
# channel into that noise. Keep its answer, shrink what it left unexplained to the next, lower level, and ask again
# {cite:p}`song2021`:
#
# $$
# u' = \hat s + \frac{\sigma'}{\sigma} (u - \hat s) .
# $$ (facies-step)
#
# Three passes are enough, with [some adjustments](../book/details.md#the-diffusion-generator). A small generator then
# turns the sketch into cells. It is trained as MAP was, so the adversary is left with what it does well: outlines.
#
# An adversary hardly notices a gap of two cells in a channel, though no water would flow through it. So the generator
# has two more [auxiliary tasks](../book/details.md#matching-the-images-statistics): to draw each pattern as often as
# the training image does, and to connect each facies as well.

# %% mystnb={"image": {"alt": "A blurred mean sharpens into channels over three passes, for two draws of the noise."}}
final = train(method="diffusion", estimate_steps=budget)
denoiser, passes = copy.deepcopy(final.generator.denoiser).cpu(), []


def recorded(noisy, stage):
    passes.append(denoiser.shares(features, noisy, stage))
    return passes[-1]


with torch.no_grad():
    features = denoiser.read(y[:1], y[:1].sum(1, keepdim=True))
    noise = torch.randn(2, 2, 32, 32, generator=torch.Generator().manual_seed(p.seed))
    denoiser.sketch(recorded(0 * noise, 0), noise, recorded, final.settings.density)
sketches = {f"noise {k + 1}": [shares[k, 1].numpy() for shares in passes] for k in range(2)}
titles = ["the wells alone", "pass 1", "pass 2", "pass 3"]
_ = plots.image_grid(sketches, titles, origin="lower", cmap="cividis", vmin=0, vmax=1)

# %% [markdown]
# Yellow is sand. Both rows start from the same mean, and the first pass already commits each to its own channels.

# %% mystnb={"image": {"alt": "Realisations from the diffusion method."}}
measure(diffusion=draw(final))

# %% [markdown]
# The pattern distance and the Brier score are the lowest so far, and the spread is close to the latter.
# Only about one well in a hundred is missed. After so short a run, some channels still end in the middle of the map.
#
# ## Exact wells
#
# The last misses could be overwritten, but that leaves specks of sand in clay, which carry no flow. Instead we add
# a Gaussian bump to the logit of the right facies around each missed well, a little higher than is needed to
# win. Most misses lie just across a boundary, where logits are close, so the bump moves the boundary past the well.

# %% mystnb={"image": {"alt": "The same realisations with the missed wells pasted in, and with boundaries moved."}}
measure(pasted=np.where(at_wells[:, None], known[:, None], outputs["diffusion"]), exact=draw(final, exact=True))

# %% [markdown]
# Both ways meet every well. Pasting leaves about half of the mended wells as lone cells; the bump leaves next to
# none, and hardly moves the other scores. This last row is what `Reconstructor` does by default.
#
# ## Against DeeSse
#
# Geologists usually draw such maps with a multiple-point simulator, such as DeeSse, which copies from the training
# image one cell at a time. Here is the fully trained method beside it, on real training images.
# [The measurements page](../book/measurements.md) gives the protocol and the timings.
#
# ```{csv-table}
# :file: ../book/tables/subsurface.csv
# :header-rows: 1
# ```
#
# Both honour every well. On each image the network's patterns and connectivity are closer to the real ones, and its
# Brier score is lower. On the smaller images its `spread` is under its `brier`: there the ensemble is still somewhat
# too sure of itself.

# %% tags=["hide-input"]
assert scores["exact"]["wells"] == scores["pasted"]["wells"] == 0
assert scores["exact"]["lone_wells"] <= scores["pasted"]["lone_wells"]
if (p.preset, p.steps) == ("laptop", None):
    assert scores["map"]["wells"] < scores["cgan"]["wells"]
    assert scores["map"]["spread"] < scores["pacgan"]["spread"]
    assert scores["energy"]["brier"] < min(scores[name]["brier"] for name in ("cgan", "map", "pacgan", "categorical"))
    assert scores["diffusion"]["brier"] < scores["energy"]["brier"]
run.finish(scores)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: facies-identity
# Prove {eq}`facies-energy` for independent $f$ and $f'$ with one distribution.
# ```
#
# ```{solution} facies-identity
# :class: dropdown
# Let $V = \mathbb{E} \| f - \mathbb{E} f \|^2$. The first term is $\| \mathbb{E} f - \hat p \|^2 + V$. By
# independence, $\mathbb{E} \| f - f' \|^2 = 2V$, so the variance cancels.
# ```
#
# ```{exercise}
# :label: facies-levels
# What does {eq}`facies-denoiser` become as $\sigma \to \infty$, and as $\sigma \to 0$? Why should an image of wider
# channels start from louder noise?
# ```
#
# ```{solution} facies-levels
# :class: dropdown
# The estimator's $\hat p$, and $u$ itself. A body of $N$ blocks is read through noise of $\sigma / \sqrt N$. If
# the first $\sigma$ is too low, a true hint would show such a body plainly. So the denoiser believes the blurred one
# that we made up, and every realisation stays near the mean.
# ```
#
# ```{exercise}
# :label: facies-calibration
# A cell is sand with probability $p$, and a simulator makes it sand with the same probability. Show that
# `spread` equals `brier` there. What are they for a simulator that always draws the likelier facies?
# ```
#
# ```{solution} facies-calibration
# :class: dropdown
# Two draws differ with probability $2p(1 - p)$. Summed over both facies, the expected squared error of the
# forecast is $2 [p (1 - p)^2 + (1 - p) p^2] = 2p(1 - p)$ too. Always drawing the likelier facies gives no spread,
# and a Brier score of $2 \min(p, 1 - p)$, which is up to twice as large.
# ```
