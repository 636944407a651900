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
# # The generative adversarial network
#
# VAEs and flows bend their networks to keep a likelihood. A GAN {cite:p}`goodfellow2014` gives it up. The generator
# $G$ is any network from noise to samples, and its loss is a second network $D$, which learns to tell those samples
# from real ones. This page shows why that works and how it fails, on synthetic data where everything can be computed.
# It follows section 1.2 of {cite:t}`ruffino`.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import torch
from torch import nn
from torch.distributions import Categorical, MixtureSameFamily, Normal

from gancond import plots
from gancond.adversarial import GAN, MinimaxGAN, discriminator_loss
from gancond.generative.figures import diagram, points, slider
from gancond.generative.lesson import Lesson
from gancond.generative.toys import ring_of_8
from gancond.metrics.samples import sliced_wasserstein
from gancond.nets.small import mlp
from gancond.training import Minimise

lesson = Lesson("ch1_gan", globals())

# %% mystnb={"image": {"alt": "Noise passes through G, and D judges the result against real data."}}
_ = diagram(
    {"noise z": (0, 0), "[G]": (1, 0), "G(z)": (2, 0), "real x": (2, 1), "[D]": (3, 0.5), "real or not?": (4, 0.5)},
    "noise z > G > G(z) > D > real or not?, real x > D",
)

# %% [markdown]
# ## What the discriminator learns
#
# The two play for the cross-entropy of $D$'s verdicts:
#
# $$
# \min_G \max_D \; \mathbb{E}_{x \sim p} \log D(x) + \mathbb{E}_{x \sim q} \log\big(1 - D(x)\big) ,
# $$ (gan-game)
#
# where $p$ is the data's density and $q$ the generator's. At each $x$, $D$ maximises $p \log D + q \log(1 - D)$, so
#
# $$
# D^\star(x) = \frac{p(x)}{p(x) + q(x)} .
# $$ (gan-optimal)
#
# Putting that back gives $2 \, \mathrm{JS}(p \,\|\, q) - \log 4$. So a trained classifier measures the Jensen-Shannon
# divergence from samples alone, and $G$ descends it. Let us hold $q$ still and check.

# %% mystnb={"image": {"alt": "Two densities, and the learned discriminator lying on the optimal one."}}
p = MixtureSameFamily(Categorical(torch.tensor([0.6, 0.4])), Normal(torch.tensor([-1.5, 1.5]), 0.4))
q = Normal(0.0, 1.3)
d = mlp(1, 64, 64, 1)
pairs = torch.stack([p.sample((50_000,)), q.sample((50_000,))], 1)
lesson.train(Minimise(d, lambda x: {"loss": discriminator_loss([d(x[:, :1])], [d(x[:, 1:])])}, pairs, 512, 3e-3), 1000)

line = torch.linspace(-4, 4, 400)
real, fake = p.log_prob(line).exp(), q.log_prob(line).exp()
optimal, learned = real / (real + fake), d(line[:, None])[:, 0].sigmoid()
_, axes = plots.panels(2, 2.6)
axes[0].plot(line, real, line, fake)
axes[1].plot(line, optimal, "k", line, learned, "--")
for axis, names, label in zip(
    axes, (["data p", "generator q"], ["optimal", "learned"]), ("density", "D(x)"), strict=True
):
    axis.set(xlabel="x", ylabel=label)
    axis.legend(names, fontsize=8)

# %% [markdown]
# ## Algorithm 1, and why nobody runs it as printed
#
# Training alternates one gradient step for each player. The package's `GAN` task does that, and a variant overrides
# the loss that it changes.
#
# While $G$ is poor, $D(G(z))$ is near 0, where $\log(1 - D)$ is flat. In terms of $D$'s logit $a$, its slope is $-D$.
# The *non-saturating* loss $-\log D$ has the slope $D - 1$, which is steepest just there. We start a generator far
# from the data, give $D$ five steps for each of $G$'s, and try both.


# %% tags=["hide-input"]
plots.listing(MinimaxGAN)


# %% mystnb={"image": {"alt": "Distance to the data in training. From afar, only one loss lowers it."}}
def play(kind, data, steps, start=0.0, **options):
    torch.manual_seed(lesson.parameters.seed)
    g, d = mlp(2, 64, 64, data.shape[1]), mlp(data.shape[1], 64, 64, 1)
    nn.init.constant_(g[-1].bias, start)
    task, frames, z = kind(g, d, data, 2, batch=128, **options), [], torch.randn(2000, 2)

    def keep_samples(model):
        frames.append(model(z.to(task.data.device)).cpu())
        return {}

    task.validate = keep_samples
    history = lesson.train(task, steps, epochs=16, averaging=0)
    return [row["step"] for row in history], frames


data, distances = p.sample((10_000, 1)), {}
_, (axis,) = plots.panels(1, 2.6)
for name, kind, start in (
    ("minimax, near", MinimaxGAN, 0),
    ("minimax, far", MinimaxGAN, 12),
    ("non-saturating, far", GAN, 12),
):
    steps, frames = play(kind, data, 3000, start, lr=(1e-3, 3e-3), critic_steps=5)
    distances[name] = [sliced_wasserstein(frame, data[:2000]) for frame in frames]
    axis.semilogy(steps, distances[name], label=name)
axis.set(xlabel="step", ylabel="Wasserstein distance")
_ = axis.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
axis.figure.set_figwidth(5.5)

# %% [markdown]
# From nearby, algorithm 1 works as printed. From afar it never moves: $D$ is so sure that no gradient is left. The
# non-saturating loss crosses the gap at once, and so it is the one in common use. It does not finish the job, though.
# Its distance
# settles near 1, ten times that of the run from nearby.
#
# ## Going round in circles
#
# Two players who each descend their own loss need not arrive anywhere. In the *Dirac GAN* {cite:p}`mescheder2018` the
# data are the single point 0, the generator is the single point $\theta$, and $D$'s logit is $\psi x$. The solution
# is $\theta = \psi = 0$. Near it, the gradients are $(\dot\theta, \dot\psi) = (\psi, -\theta) / 2$: a rotation.


# %% mystnb={"image": {"alt": "Three paths: one spirals out, one circles, and one spirals in."}}
def dirac(alternate, penalty=0.0, rate=0.3):
    theta, psi, path = torch.tensor(0.6), torch.tensor(0.6), []
    for _ in range(150):
        new_psi = psi - rate * (theta * (psi * theta).sigmoid() + penalty * psi)
        seen = new_psi if alternate else psi
        theta, psi = theta + rate * seen * (seen * theta).sigmoid(), new_psi
        path.append((theta, psi))
    return torch.tensor(path)


orbits = {"at the same time": dirac(False), "in turn": dirac(True), "in turn, D's slope penalised": dirac(True, 0.2)}
_, axes = plots.panels(3, 2.9)
for axis, (name, orbit) in zip(axes, orbits.items(), strict=True):
    axis.plot(*orbit.T, ".-", markersize=3, linewidth=0.6)
    axis.plot(0, 0, "k+")
    axis.set(title=name, xlabel="θ", ylabel="ψ", xlim=(-2.5, 2.5), ylim=(-2.5, 2.5), aspect="equal")

# %% [markdown]
# Simultaneous steps spiral away, and alternating ones circle for ever. A charge on $D$'s slope acts as friction. Most
# of the [remedies](ch1_divergences.ipynb) restrain $D$ in some such way.
#
# ## Which way round is the divergence?
#
# With $D^\star$, the non-saturating loss has the gradient of $\mathrm{KL}(q \,\|\, p) - 2 \, \mathrm{JS}$ (the
# thesis's eq. 1.21). Maximum likelihood minimises $\mathrm{KL}(p \,\|\, q)$. The order matters when $q$ is too simple
# to match $p$, as one Gaussian is here.

# %% mystnb={"image": {"alt": "The forward divergence covers both modes, and the reverse picks one."}}
wide = torch.linspace(-8, 8, 1601)
candidates = torch.cartesian_prod(torch.linspace(-2, 2, 81), torch.linspace(0.2, 2, 46))
log_p, log_q = p.log_prob(wide), Normal(candidates[:, :1], candidates[:, 1:]).log_prob(wide)
divergences = {"KL(p ‖ q)": (log_p.exp() * (log_p - log_q)).sum(1), "KL(q ‖ p)": (log_q.exp() * (log_q - log_p)).sum(1)}
best = {name: candidates[values.argmin()] for name, values in divergences.items()}
_, (axis,) = plots.panels(1, 2.6)
axis.fill_between(line, real, color="lightgrey", label="data p")
for name, (mean, deviation) in best.items():
    axis.plot(line, Normal(mean, deviation).log_prob(line).exp(), label=name)
axis.set(xlabel="x", ylabel="density")
_ = axis.legend(fontsize=8)

# %% [markdown]
# The forward divergence is ruinous wherever there are data but no samples, so it covers everything, the empty middle
# too. The reverse one is ruinous wherever there are samples but no data, and charges little for a mode left out.
#
# ## Mode collapse
#
# The game adds a second reason to drop modes. Against a fixed $D$, the best generator sends *all* its noise to the
# one point that $D$ likes most. If $G$ learns faster than $D$, it does so, $D$ catches up, and $G$ moves on.

# %%
ring = ring_of_8()
data = ring.sample((10_000,))
steps, frames = play(GAN, data, 2400, lr=(1e-2, 2e-4))
covered = [ring.coverage(frame)["modes"] for frame in frames]
slider(
    lambda axis, k: points(axis, frames[k], data),
    [f"fast G, step {step}" for step in steps],
    "A generator chasing modes",
)

# %% mystnb={"image": {"alt": "With a faster discriminator, samples (blue) cover most modes (orange)."}}
balanced = play(GAN, data, 4000, lr=(1e-3, 4e-3))[1][-1]
_, (axis,) = plots.panels(1, 3.3)
points(axis, balanced, data, "fast D")
print(
    f"modes covered: at most {max(covered):.0f} with a fast G, and {ring.coverage(balanced)['modes']:.0f} with a fast D"
)

# %% [markdown]
# Drag the slider: the fast generator is never on more than a mode or two, and hops between them. A faster
# discriminator finds most of the modes. The threads between them remain, because a continuous $G$ cannot
# make separate clusters from one cloud of noise. [The next page](ch1_divergences.ipynb) counts modes more carefully.

# %% tags=["hide-input"]
error, radii = (real * (learned - optimal).abs()).sum() / real.sum(), [orbit[-1].norm() for orbit in orbits.values()]
lesson.finish(
    {
        "discriminator_error": error,
        "distances": {k: v[-1] for k, v in distances.items()},
        "balanced": ring.coverage(balanced),
    },
    lambda: {
        "D is near the optimum": error < 0.03,
        "algorithm 1 works from nearby": distances["minimax, near"][-1] < 0.3,
        "the non-saturating loss escapes": distances["non-saturating, far"][-1] < distances["minimax, far"][-1] / 3,
        "the Dirac GAN diverges, circles and converges": radii[0] > 1.5 > radii[1] > 0.5 > 0.1 > radii[2],
        "the reverse KL picks one mode": best["KL(q ‖ p)"][1] < 0.5 and best["KL(p ‖ q)"][1] > 1.4,
        "a fast G collapses, and a fast D finds most modes": max(covered) < 5 <= ring.coverage(balanced)["modes"],
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: gan-ratio
# How can you read the density ratio $p(x) / q(x)$ off a trained discriminator?
# ```
#
# ```{solution} gan-ratio
# :class: dropdown
# By {eq}`gan-optimal`, $D / (1 - D) = p / q$. So the logit is $\log p - \log q$.
# ```
#
# ```{exercise}
# :label: gan-disjoint
# Let $p$ be the point 0 and $q$ the point $\theta$. Find the Jensen-Shannon divergence as a function of $\theta$.
# What gradient does a perfect $D$ give?
# ```
#
# ```{solution} gan-disjoint
# :class: dropdown
# It is $\log 2$ for every $\theta \ne 0$, so there is no gradient. The Wasserstein distance is $|\theta|$, which is
# the case for [using it instead](ch1_divergences.ipynb).
# ```
