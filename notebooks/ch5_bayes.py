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
# # Vision as Bayesian inference
#
# Light from a scene $S$ makes an image $I$. To see is to run that process backwards, and many scenes make the same
# image. The lecture of {cite:t}`yuille` starts from the rule that chooses among them:
#
# $$
# P(S \mid I) = \frac{P(I \mid S)\, P(S)}{P(I)} .
# $$ (bayes-rule)
#
# The likelihood rules out most scenes, and the prior weighs those that are left. This page takes a world so small that
# {eq}`bayes-rule` can be worked out exactly. In it we can see what [chapter 2's MAP estimate](ch2_texture.ipynb) keeps,
# what it loses, and why one bad pixel can ruin it. The rest of the chapter carries those lessons to photographs.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

from gancond import plots
from gancond.runs import Parameters, Run

p = Parameters.from_notebook(globals())
run, rng = Run.begin("ch5_bayes", p), np.random.default_rng(p.seed)

# %% [markdown]
# ## A bump or a dent?
#
# A scene is a round hill or hollow of height $h$ in a grey plane, lit from the direction $\theta$. The camera looks
# straight at the plane. By Lambert's law a pixel's brightness is $\mathbf n \cdot \mathbf l$, its normal times the
# light's direction, and the sensor adds Gaussian noise. With 41 heights and 72 directions there are 2,952 scenes, so we
# can render them all.

# %% mystnb={"image": {"alt": "A disc, bright at its top: a bump lit from above, or a dent lit from below."}}
heights, directions, sigma = np.linspace(-1, 1, 41), np.radians(np.arange(0, 360, 5)), 0.06
y, x = np.meshgrid(np.linspace(1.5, -1.5, 16), np.linspace(-1.5, 1.5, 16), indexing="ij")


def render(h, theta):
    slope = 2 * h * np.exp(-(x**2) - y**2)
    return (1 + slope * (x * np.cos(theta) + y * np.sin(theta))) / np.sqrt(2 * (1 + slope**2 * (x**2 + y**2)))


scenes = np.array([[render(h, theta) for theta in directions] for h in heights])
bump, dent = render(0.5, np.pi / 2), render(-0.5, -np.pi / 2)
image = bump + sigma * rng.standard_normal(bump.shape)
_ = plots.image_grid({"": [bump, dent, image]}, ["bump, lit from above", "dent, lit from below", "observed"])

# %% [markdown]
# The first two images are the same to the last digit. No amount of data tells those scenes apart, yet most people see
# a bump. They expect light to come from above. We write that as a von Mises prior,
# $P(\theta) \propto e^{\kappa \sin\theta}$, with every height equally likely. With $R$ the renderer, only the pixels
# of a mask $M$ count, as in chapter 2:
#
# $$
# \log P(S \mid I) = -\frac{1}{2\sigma^2} \big\lVert M \odot \big(I - R(S)\big) \big\rVert^2
# + \log P(S) + \text{const} .
# $$ (bayes-log)

# %% mystnb={"image": {"alt": "The likelihood has two equal peaks, and the prior favours one of them."}}
kappa = 1.0
log_prior = np.zeros((len(heights), 1)) + kappa * np.sin(directions)
everywhere, few = np.ones(image.shape, bool), np.zeros(image.shape, bool)
few[[5, 10], [8, 7]] = True


def log_likelihood(image, mask):
    return norm.logpdf(image[mask], scenes[:, :, mask], sigma).sum(-1)


posterior, sparse = (softmax(log_likelihood(image, mask) + log_prior) for mask in (everywhere, few))
tables = {
    "likelihood": softmax(log_likelihood(image, everywhere)),
    "prior": softmax(log_prior),
    "posterior": posterior,
    "posterior, from two pixels": sparse,
}
_, axes = plots.panels(4, 2.5)
for axis, (name, table) in zip(axes, tables.items(), strict=True):
    axis.imshow(table, origin="lower", extent=(-2.5, 357.5, -1.025, 1.025), aspect="auto", cmap="Blues", vmin=0)
    axis.set(title=name, xlabel="direction of the light (90° is above)", ylabel="height", xticks=range(0, 360, 90))
bump_probability = posterior[heights > 0].sum()
print(f"P(bump | image) = {bump_probability:.3f}")

# %% [markdown]
# Darker is likelier, on each panel's own scale. The likelihood has two equal peaks, and the prior, with $\kappa = 1$,
# tips the balance by $e^{2\kappa}$ to 1, so that the dent is only a faint dot. From two pixels the peaks spread into
# ridges, since a higher hill lit from the side looks like a lower one lit from above.
#
# ## What a MAP estimate leaves out
#
# With its sign changed, {eq}`bayes-log` is chapter 2's objective. There the prior was a GAN, the misfit was a mean over
# the $n$ known pixels, and its weight was `lam`. So `lam` stands for $n / 2\sigma^2$: it says how far we trust the
# measurements. Minimising the objective gives one scene, the *maximum a posteriori* estimate. Compare it with the other
# ways to sum up the posterior.

# %% mystnb={"image": {"alt": "The MAP surface is a bump. Samples are mostly bumps, and sometimes dents."}}
objective = few.sum() / (2 * sigma**2) * ((image - scenes)[:, :, few] ** 2).mean(-1) - log_prior
map_height = heights[np.unravel_index(objective.argmin(), objective.shape)[0]]
marginal = sparse.sum(1)
across = np.linspace(-2, 2, 100)
_, (left, right) = plots.panels(2, 2.7)
for index, height in enumerate(rng.choice(heights, 30, p=marginal)):
    left.plot(across, height * np.exp(-(across**2)), color="grey", alpha=0.3, label=None if index else "samples")
for name, height in {"MAP": map_height, "mean": marginal @ heights}.items():
    left.plot(across, height * np.exp(-(across**2)), linewidth=2.5, label=name)
left.set(xlabel="position", ylabel="surface")
left.legend(fontsize=8)
right.bar(heights, marginal, 0.045)
_ = right.set(xlabel="height", ylabel="posterior probability")

# %% [markdown]
# The MAP estimate never mentions the dent. Only samples show that there are two answers. That is why chapter 2 draws an
# ensemble, and why it worries when a generator ignores its noise.
#
# ## One bad patch
#
# Now something white covers a tenth of the pixels. Under a Gaussian likelihood each of them is many standard deviations
# out, so they outvote the rest. The remedy is to admit that any pixel may be an outlier, with probability $\pi$ and a
# flat density $q$:
#
# $$
# P(I_p \mid S) = (1 - \pi)\, \mathcal N\big(I_p;\, R(S)_p,\, \sigma^2\big) + \pi\, q(I_p) .
# $$ (bayes-outlier)

# %% mystnb={"image": {"alt": "A white patch misleads the Gaussian model, but not the outlier model."}}
patch = np.zeros(image.shape, bool)
patch[9:13, 4:10] = True
covered, pi = np.where(patch, 1.3, image), 0.1
fits = np.log(1 - pi) + norm.logpdf(covered, scenes, sigma)
either = np.logaddexp(fits, np.log(pi / 1.5))  # Brightness runs from 0 to 1.5.
beliefs = {"Gaussian": log_likelihood(covered, everywhere), "with outliers": either.sum((2, 3))}
beliefs = {name: softmax(table + log_prior) for name, table in beliefs.items()}
outliers = np.tensordot(beliefs["with outliers"], 1 - np.exp(fits - either))
best = {name: np.unravel_index(table.argmax(), table.shape) for name, table in beliefs.items()}
pictures = [covered, *(scenes[index] for index in best.values()), 1.3 * outliers]
plots.image_grid({"": pictures}, ["observed", *(f"MAP, {name}" for name in best), "P(outlier)"], vmin=0, vmax=1.3)
found = {name: {"height": heights[i], "direction": np.degrees(directions[j])} for name, (i, j) in best.items()}
pd.DataFrame({"truth": {"height": 0.5, "direction": 90}} | found).T

# %% [markdown]
# The outlier model recovers the scene, and says which pixels it set aside. It never saw this occluder. It needs only a
# model of the object, and a vague one of everything else.
#
# Nobody can write down $P(I \mid S)$ for photographs. [Compositional Nets](ch5_compositional.ipynb) therefore apply
# {eq}`bayes-outlier` to a network's features in place of pixels. [The last two notebooks](ch5_keypoints.ipynb) go the
# other way: a renderer plays $P(I \mid S)$, and a network learns its inverse.

# %% tags=["hide-input"]
assert np.allclose(bump, dent) and objective.argmin() == sparse.argmax()
assert abs(bump_probability - 1 / (1 + np.exp(-2 * kappa))) < 0.01
errors = {name: np.abs(scenes[index] - bump).mean() for name, index in best.items()}
assert errors["with outliers"] < errors["Gaussian"] / 2 and outliers[patch].min() > 0.9
run.finish({"bump_probability": bump_probability, "map": found})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: bayes-upside-down
# Turn the observed image upside down. What is $P(\text{bump} \mid I)$ now? Answer before you run it.
# ```
#
# ```{solution} bayes-upside-down
# :class: dropdown
# The two explanations are now a dent lit from above and a bump lit from below, so it is $1 / (1 + e^{2\kappa}) = 0.12$.
# Photographs of craters turn into domes in the same way.
# ```
#
# ```{exercise}
# :label: bayes-cap
# Show that under {eq}`bayes-outlier` one pixel can change the log odds of two scenes by no more than a fixed amount.
# ```
#
# ```{solution} bayes-cap
# :class: dropdown
# Its likelihood lies between $\pi q$ and $\pi q + (1 - \pi) / (\sigma \sqrt{2\pi})$ for every scene. The logarithm of
# their ratio, here 4.5, bounds its vote. The Gaussian has no floor, so a vote grows with the square of the error.
# ```
