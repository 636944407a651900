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
# # Whole images from four pixels, and the price of $\lambda$
#
# [The texture notebook](ch2_texture.ipynb) learned from one large image. Here the same objective learns from a set of
# small ones, and we run the experiments of section 2.4.2 of {cite:t}`ruffino`: the trade-off that $\lambda$ controls
# (figure 2.7), and natural images (table 2.4). At 0.5 % of a 28 × 28 image, a map has four pixels.
#
# The first half trains one model, on real handwritten digits that need no download. To use another set:
#
# ```bash
# papermill notebooks/ch2_images.ipynb out.ipynb -p dataset fashion_mnist -p lam 10
# papermill notebooks/ch2_images.ipynb out.ipynb -p dataset my-photographs -p side 48
# ```

# %% tags=["parameters"]
dataset = "digits"  # digits, mnist, fashion_mnist, cifar10, celeba, an NPZ file, or a folder
lam = None  # weight of the error at the known pixels; None takes the preset's
method = None  # map, pacgan, energy, cgan or cgan_pac; None takes the preset's
architecture = None  # compact, dcgan, unet_res_cifar or unet_res; None takes the preset's
density = 0.005  # share of pixels that are known
extractor = "classifier"  # for the Frechet distance: classifier, which needs classes, or inception
side = 32  # the size that pictures in a folder are brought to
steps = None  # training steps; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from gancond import plots
from gancond.data.image_sets import load_images
from gancond.metrics.extractors import Extractor
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.parameters import ImagesParameters
from gancond.reconstruction.protocol import Trial, split_validation
from gancond.reconstruction.studies import study
from gancond.runs import Run

p = ImagesParameters.from_notebook(globals())
data = load_images(p.dataset, p.side)
run = Run.begin("ch2_images", p)

# %% [markdown]
# ## The protocol
#
# A generator could meet a map by recalling the image that it was cut from. So a fifth of each split gives
# the maps, and those images are then removed: the discriminator never sees them, and no score takes them as real.
#
# `mse` is the error at the known pixels, on the thesis's scale from −1 to 1, and `error` is the same over the whole
# image. `frechet` compares real and generated images in the features of a classifier that is trained on this set, so
# its values mean nothing beside those of another set. The epoch that is kept is the one with the lowest
#
# $$
# C = \sqrt{ \left( \frac{\text{FID} - \text{FID}_{\min}}{\text{FID}_{\max} - \text{FID}_{\min}} \right)^2
# + \left( \frac{\text{MSE} - \text{MSE}_{\min}}{\text{MSE}_{\max} - \text{MSE}_{\min}} \right)^2 }
# $$ (images-cost)
#
# on the validation images. All that is reported comes from the test images.

# %%
if p.extractor == "inception":
    judge = Extractor.inception(p.device)
else:
    judge = Extractor.trained_on(data, {"smoke": 2, "laptop": 500, "thesis": 10_000}[p.preset], p.seed, device=p.device)
train, validation = split_validation(data)
test = Trial.of(data.test, p.density, judge)
print(f"{data.source}: {len(train)} to train on, {len(validation)} for validation, {len(test.known)} test maps")

# %% [markdown]
# ## Algorithm 3 against the CGAN
#
# At `laptop` both use this book's compact network for small images. It reads the map as a whole and place by place.
# Its last layer may also move a known pixel up to three quarters of the way to its value, if training finds that
# worthwhile; that alone divides the `mse` by up to 16. Every sample here is the network's own output, with nothing
# mended afterwards. The `thesis` preset uses tables C.1 to C.3.

# %% tags=["hide-output"]
common = {"validation": validation, "extractor": judge, "checkpoints": run.checkpoints}
common |= p.model_dump(include={"architecture", "density", "steps", "preset", "seed", "device"})
model = Reconstructor.fit_set(train, lam=p.lam, method=p.method, **common)
model.save(run.out_dir / "model.safetensors")
models = {"this run": model, "CGAN": Reconstructor.fit_set(train, method="cgan", progress=False, **common)}

# %% mystnb={"image": {"alt": "True images, their maps (blue is unknown), and this run's and CGAN's samples."}}
samples = {name: m.sample_each(test.known[:16], 3) for name, m in models.items()}
rows = {"true": test.truth[:16], "map": test.known[:16], "this run": np.concatenate(samples["this run"].swapaxes(0, 1))}
_ = plots.image_rows(rows | {"CGAN": samples["CGAN"][:, 0]}, min(16, len(test.known)))

# %%
scores = {name: test.run(m.sample_each) for name, m in models.items()}
scores["other real images"] = {"frechet": judge.distance(test.real, train[: len(test.real)])}
pd.DataFrame(scores).T.round(4)

# %% [markdown]
# Four pixels, most of them background, cannot say which digit it was, and the samples in a column rightly differ.
# What the $\lambda$ term adds is that they pass through those pixels. The CGAN's discriminator sees the map too, but
# in a run this short it leaves a far larger error.
#
# ## The trade-off (figure 2.7)
#
# These curves come from `python benchmarks/images.py NAME`, which repeats the training above for each $\lambda$ and
# three seeds, on one core of an AMD EPYC for about 35 seconds a run. It used each set's 10,000 test images alone,
# divided anew. Lines are medians, and dots are runs.

# %% mystnb={"image": {"alt": "The error and the Frechet distance against lambda, and against each other."}}
_, axes = plots.panels(6, 2.7)
medians = {}
for row, name in zip(axes.reshape(2, 3), ("mnist", "fashion_mnist"), strict=True):
    runs = study(name)
    median = medians[name] = runs.groupby(["method", "lam"])[["mse", "frechet", "error", "spread"]].median()
    ours, dots = median.loc["map"].iloc[1:].reset_index(), runs[runs.lam > 0]
    for axis, (x, y) in zip(row, [("lam", "mse"), ("lam", "frechet"), ("mse", "frechet")], strict=True):
        axis.plot(ours[x], ours[y], label="algorithm 3")
        axis.scatter(dots[x], dots[y], s=8)
        for label, key, colour in (("GAN", ("map", 0), plots.ORANGE), ("CGAN", ("cgan", 0), plots.GREEN)):
            if x == "lam":
                axis.axhline(median.loc[key, y], color=colour, linestyle="--", label=label)
            else:
                axis.scatter(*median.loc[key, [x, y]], color=colour, marker="x")
        axis.set(title=name, xlabel=x, ylabel=y, xscale="log", yscale="log" if y == "mse" else "linear")
_ = axes[0].legend(fontsize=8)

# %%
pd.concat(medians, axis=1).round(4)

# %% [markdown]
# **The trade-off holds.** On both sets the error falls at every step up in $\lambda$, and past about 30 the images
# pay for it. On Fashion-MNIST, $\lambda = 10$ gives an `mse` under 0.01 with a distance of 8.7; the CGAN's best seed
# has 7.9, and an `mse` of 0.4.
#
# Two cautions. The medians flatter us, because {eq}`images-cost` treats the baselines badly: their `mse` is erratic,
# and it often picks an early epoch for them. (The GAN is the same network at $\lambda = 0$. It still reads the map, so
# its `mse` can fall below chance.) So we do not confirm the thesis's claim that the $\lambda$ term also *improves*
# quality. And only on Fashion-MNIST does the whole-image `error` fall with $\lambda$. Four pixels of a digit say almost
# nothing about the rest.
#
# ## Natural images (table 2.4)
#
# The same command on CIFAR-10, with 6,000 of its training images and 2,000 of its test images, gives these medians of
# three seeds.

# %%
cifar = study("cifar10").groupby(["method", "lam"])[["mse", "frechet", "error", "spread"]].median()
cifar.round(4)

# %% [markdown]
# | Thesis, table 2.4 | best MSE | best FID |
# |---|---|---|
# | CIFAR-10, CGAN | 0.081 | 2.68 |
# | CIFAR-10, algorithm 4 | 0.010 | 3.12 |
# | CelebA, CGAN | 0.0209 | 1.34e-4 |
# | CelebA, algorithm 4 | 0.0053 | 2.09e-4 |
#
# **The claim holds** at the known pixels: the error is a tenth of the thesis's 0.010, and a twentieth of the CGAN's.
# Much of that is the last layer's doing, as the whole-image `error` shows: it is no better than the CGAN's. And a
# minute of training on 4,000 images gives patches of plausible colour, with no objects that one could name. These
# runs use the compact network and algorithm 3, where the thesis has UNet-Res and algorithm 4.
#
# **CelebA has not been run.** `-p dataset celeba -p extractor inception -p preset thesis` is set up for it, and needs
# a GPU.

# %% tags=["hide-input"]
assert np.isfinite(list(scores["this run"].values())).all()
if (p.preset, p.dataset, p.lam, p.method, p.architecture, p.steps) == ("laptop", "digits", None, None, None, None):
    assert scores["this run"]["mse"] < scores["CGAN"]["mse"] / 10, scores
run.finish(
    scores["this run"] | {"comparison": scores, "frechet_extractor": judge.name, "frechet_samples": len(test.real)}
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: images-floor
# A generator ignores its map, and its samples are perfect. What `mse` should it get, in terms of the variance of the
# pixels?
# ```
#
# ```{solution} images-floor
# :class: dropdown
# The sample and the truth are then independent draws, so their squared difference averages twice the variance. That is
# the `error` of any method that has learned nothing from its map.
# ```
#
# ```{exercise}
# :label: images-paste
# Pasting the four pixels onto a GAN's sample gives an `mse` of 0, and barely moves `frechet`. Which column would
# expose it?
# ```
#
# ```{solution} images-paste
# :class: dropdown
# `error`. Pasting leaves it at the GAN's value, while a generator that uses the pixels as evidence lowers it. That
# shows on Fashion-MNIST. On digits, so few pixels say too little, and no column would tell.
# ```
