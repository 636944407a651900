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
# # Nine other ways to fill in an image
#
# Table 2.1 of {cite:t}`ruffino` sets its method beside eight others, by their properties alone. Here each one runs,
# on the same images and masks, with plain interpolation as a ninth. We then time one forward pass against a search of
# the latent space, as in its table 2.5.
#
# The default is 10 % of the pixels of real handwritten digits. With the thesis's 0.5 %, which is four pixels, sparsity
# has nothing to work on; `-p density 0.005` shows that.

# %% tags=["parameters"]
dataset = "digits"  # digits, mnist, fashion_mnist, cifar10, an NPZ file, or a folder with a subfolder for each class
density = 0.1  # share of pixels that are known
steps = None  # training steps for each network; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import time
from itertools import islice

import numpy as np
import pandas as pd
import torch
from torch import nn

from gancond import plots
from gancond.adversarial import GAN
from gancond.data.image_sets import as_images, as_tensor, load_images
from gancond.metrics.extractors import Extractor
from gancond.metrics.reconstruction import interpolate
from gancond.nets.small import ImageGenerator, ImageReader, mlp
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.masks import random_pixels
from gancond.reconstruction.parameters import RivalsParameters
from gancond.reconstruction.protocol import Trial
from gancond.reconstruction.rivals.ambient import UNIR, AmbientGAN, Completer, filled
from gancond.reconstruction.rivals.latent import best_start, known_error, latent_search
from gancond.reconstruction.rivals.sensing import LearnedSensing, SensingTask
from gancond.reconstruction.rivals.sparse import dct_basis, learn_dictionary, sparse_recovery
from gancond.runs import Run
from gancond.training import fit

p = RivalsParameters.from_notebook(globals())
data = load_images(p.dataset)
run = Run.begin("ch2_rivals", p)
torch.manual_seed(p.seed)

steps, searches, maps = {"smoke": (2, 2, 4), "laptop": (1500, 150, 200), "thesis": (30_000, 1500, 500)}[p.preset]
steps, loop = p.steps or steps, {"seed": p.seed, "device": p.device, "progress": False}
judge = Extractor.trained_on(data, min(500, steps), p.seed, device=p.device)
test = Trial.of(data.test[: 5 * maps], p.density, judge)
images, (channels, *size) = as_tensor(data.train[: 100 * maps]), as_tensor(data.train[:1]).shape[1:]
y = as_tensor(test.known).to(p.device)
y, mask = y.nan_to_num(), y[:, :1].isfinite().float()

# %% [markdown]
# ## The problem (figure 2.1)
#
# Inpainting, denoising and reconstruction all invert $y = A x + \varepsilon$. They differ in how much of $x$ is left.

# %% mystnb={"image": {"alt": "Digits with a hole, with noise, and with few pixels left. Blue is unknown."}}
truth = test.truth[:12].astype(np.float32)
holed = truth.copy()
holed[:, size[0] // 3 : 2 * size[0] // 3, size[1] // 3 : 2 * size[1] // 3] = np.nan
noisy = truth + np.random.default_rng(p.seed).normal(0, 60, truth.shape)
_ = plots.image_rows({"image": truth, "inpainting": holed, "denoising": noisy, "reconstruction": test.known[:12]})

# %% [markdown]
# Each method below is a function that gives one reconstruction of every test map. We call it twice, to see
# whether it can give two answers.

# %%
results, shown = {}, {"true": test.truth, "map": test.known}


def record(name, reconstruct):
    start = time.perf_counter()
    with torch.no_grad():
        samples = np.stack([as_images(reconstruct()) for _ in range(2)], 1)
    results[name] = test.score(samples) | {"ms each": 500 * (time.perf_counter() - start) / len(y)}
    shown[name] = samples[:, 0]


record("interpolation", lambda: as_tensor(np.stack([interpolate(known) for known in test.known])))

# %% [markdown]
# ## Sparsity
#
# Compressed sensing supposes that $x = B s$ with few non-zeros in $s$, and looks for the sparsest code that fits
# (the thesis's eq. 2.7, whose norm belongs on $s$):
#
# $$
# \hat s = \arg\min_s \; \tfrac12 \| A B s - y \|^2 + \alpha \| s \|_1 .
# $$ (rivals-sparse)
#
# $B$ can be fixed, such as the cosines of JPEG with the fine ones made dearer, or learned from examples as a
# *dictionary*.

# %%
cosines = dct_basis((channels, *size), decay=1)
dictionary = learn_dictionary(images + 1, min(200, steps), seed=p.seed)
record("sensing, DCT", lambda: sparse_recovery(y + 1, mask, cosines, 0.01, min(400, steps)) - 1)
record("sensing, dictionary", lambda: sparse_recovery(y + 1, mask, dictionary, 0.01, min(400, steps)) - 1)

# %% [markdown]
# ## A generator in place of sparsity
#
# Wu et al. replace $B s$ by a network $G(z)$, take three gradient steps on $z$, and train $G$ so that three are
# enough (eq. 2.10). A second term asks that measuring keep distances, so that fitting the pixels means fitting the
# image. *Deep* compressed sensing learns the measurement too (eq. 2.11, 2.12). To share our masks, its network reads
# the masked image.

# %%
pixels = images[0].numel()
for name, measure in (("sensing, meta-learned", None), ("deep sensing", mlp(pixels, 128, 64))):
    sensing = LearnedSensing(nn.Sequential(mlp(32, 128, 256, pixels), nn.Tanh()), 32, measure)
    fit(SensingTask(sensing, images, p.density), 2 * steps, **loop)
    record(name, lambda sensing=sensing: sensing(y, mask, torch.randn(len(y), 32, device=p.device))[1])

# %% [markdown]
# Yeh et al. train an ordinary GAN, and then search it for each map, with the discriminator keeping the search among
# realistic images (eq. 2.18):
#
# $$
# z^\star = \arg\min_z \; \| A \, G(z) - y \|^2 + \lambda \log\big(1 - D(G(z))\big) .
# $$ (rivals-yeh)
#
# Each search starts from the best of 256 random draws. From a single one it often gets stuck.

# %%
quick = {"batch": 32, "lr": (1e-2, 1e-2), "orthogonal": True}
gan = GAN(ImageGenerator(49, channels, size), ImageReader(channels, size), images, 49, **quick)
fit(gan, steps, **loop)


def steps_of_search(g, d):
    return latent_search(g, d, y, mask, best_start(g, y, mask, torch.randn(256, 49, device=p.device)))


def search(g, d, iterations):
    return next(islice(steps_of_search(g, d), iterations, None))


record("latent search", lambda: search(gan.g, gan.d, searches))

# %% [markdown]
# ## Without a single whole image
#
# The next two learn from masked images alone, each with one fixed mask. AmbientGAN masks its own samples before the
# discriminator sees them (eq. 2.16); if any set of pixels is sometimes seen together, matching the masked images means
# matching the whole ones. It is not conditional, so we search it as above. UNIR makes the generator read the map, and
# asks that its output, masked anew, pass for a map and be completed to itself (eq. 2.17).

# %%
masks = random_pixels(images, p.density, torch.Generator().manual_seed(p.seed))
ambient = AmbientGAN(
    ImageGenerator(49, channels, size), ImageReader(2 * channels + 1, size), images * masks, masks, 49, **quick
)
unir = UNIR(Completer(channels), ImageReader(2 * channels + 1, size), images * masks, masks, 1, **quick)
for task in (ambient, unir):
    fit(task, steps, **loop)
record("AmbientGAN", lambda: search(ambient.g, None, searches))
record("UNIR", lambda: unir.g(filled(y, mask)))

# %% [markdown]
# ## One pass
#
# Last come the CGAN and [the thesis's algorithm 3](ch2_images.ipynb), whose outputs are scored as they come.

# %% mystnb={"image": {"alt": "True digits, their maps (blue is unknown), and a row for each method."}}
seeds, size_of_network = np.random.default_rng(p.seed), "smoke" if p.preset == "smoke" else "laptop"
for name, method in (("CGAN", "cgan"), ("algorithm 3", "map")):
    model = Reconstructor.fit_set(
        data.train[: len(images)],
        method=method,
        density=p.density,
        steps=steps,
        preset=size_of_network,
        **loop,
    )
    record(name, lambda model=model: as_tensor(model.sample_each(test.known, seed=seeds.integers(2**31))[:, 0]))
_ = plots.image_rows({name: pictures[:16] for name, pictures in shown.items()})

# %% [markdown]
# ## Table 2.1, measured
#
# `mse` is the error at the known pixels and `error` that over the whole image, both from −1 to 1. `frechet` measures
# realism, in the features of a classifier of this set. `spread` is 0 if the two answers are the same, and 1 if they
# differ as much as each does from the truth. The time leaves out training.

# %%
table = pd.DataFrame(results).T
table.round(3)

# %% [markdown]
# No method wins every column, which is the point of the thesis's table.
#
# - The **dictionary** is the most accurate, and the only learned method to beat plain interpolation by much. It has
#   one answer. Fixed cosines do no better than interpolation.
# - The **latent search** is the most realistic and the most varied, and takes over 100 times as long as one pass.
# - **Algorithm 3** meets the pixels best of the networks, in one pass, and is second in realism. At this density its
#   two answers differ little.
# - **AmbientGAN** and **UNIR** give rough digits, some unreadable, without ever having seen one whole.
# - The two **learned sensing** methods are fast, and blurry after so little training.
#
# ## One pass against a search (table 2.5)
#
# Both generators have the same layers; ours has a few more weights, to read the map. We go back to the thesis's 0.5 %,
# and time a batch of 16 maps twice: with the
# 1,500 iterations that Yeh et al. use, and with the search stopped as soon as it matches our error at the known pixels.


# %%
def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


model = Reconstructor.fit_set(data.train[: len(images)], steps=steps, preset=size_of_network, **loop)
few = Trial.of(data.test[:80], 0.005, judge).known
y = as_tensor(few).to(p.device)
y, mask, full = y.nan_to_num(), y[:, :1].isfinite().float(), 2 if p.preset == "smoke" else 1500
one_pass = min(seconds(lambda: model.sample_each(few)) for _ in range(10))
ours = known_error(as_tensor(model.sample_each(few)[:, 0]).to(p.device), y, mask).mean()

start, marks = time.perf_counter(), []
for x in islice(steps_of_search(gan.g, gan.d), full + 1):
    marks.append((time.perf_counter() - start, known_error(x, y, mask).mean().item()))
matched = next((k for k, (_, error) in enumerate(marks) if error <= ours), None)
timing = {"one pass": (0, one_pass, ours.item()), "search, to the end": (full, *marks[-1])}
timing["search, to our mse"] = (np.nan,) * 3 if matched is None else (matched, *marks[matched])
timing = pd.DataFrame(timing, ["iterations", "seconds", "mse"]).T.assign(ratio=lambda t: t.seconds / one_pass)
print("weights:", *(f"{sum(w.numel() for w in g.parameters()):,}" for g in (model.generator, gan.g)))
timing.round(4)

# %% [markdown]
# The thesis reports 194 to 494 times, on CelebA with a GPU. **At its setting the claim holds**, with room to spare:
# one pass is well over a thousand times faster.
#
# **At equal error it nearly vanishes.** With four known pixels, the best of the 256 starting draws already fits
# better than our one pass does, so the search stops at once, and costs only a few times as much. That shortcut fades
# as maps get denser. At 10 %, the table above has the search still short of our `mse` after 150 iterations.

# %% tags=["hide-input"]
assert np.isfinite(table).all(axis=None)
if (p.preset, p.dataset, p.density, p.steps) == ("laptop", "digits", 0.1, None):
    blind = (images - images.mean(0)).square().mean().item()
    assert (table.error < 2 * blind).all() and table.mse["algorithm 3"] < table.mse["CGAN"], table
    assert table.frechet["algorithm 3"] < table.frechet["interpolation"], table
run.finish(
    {
        "methods": results,
        "timing": timing.dropna().to_dict("index"),
        "frechet_extractor": judge.name,
        "frechet_samples": len(test.real),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: rivals-identity
# Why not take $B = I$ in {eq}`rivals-sparse`? Digits are mostly black, so they are sparse already.
# ```
#
# ```{solution} rivals-identity
# :class: dropdown
# A pixel then says nothing of any other, and the sparsest answer leaves every unknown pixel black. Each measurement
# must touch many atoms. Single pixels and cosines are as different in that sense as two bases can be.
# ```
#
# ```{exercise}
# :label: rivals-mean
# The method with the lowest `error` need not have the lowest `frechet`. Why?
# ```
#
# ```{solution} rivals-mean
# :class: dropdown
# The squared error is lowest for the mean of all digits that fit the map, which is a blur. A perfect sampler is
# realistic, and has exactly twice that error.
# ```
