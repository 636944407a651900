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
# # Eleven losses on one benchmark
#
# The [GAN's](ch1_gan.ipynb) discriminator estimates one divergence. Change its loss or its freedom, and it estimates
# another. Table 1.1 of {cite:t}`ruffino` lists the main choices. We write each in a few lines, and run them all on 25
# narrow Gaussians in a grid, where a dropped mode is plain to see.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import torch
from torch.nn.functional import relu

from gancond import plots
from gancond.adversarial import GAN, MinimaxGAN
from gancond.generative.figures import points
from gancond.generative.lesson import Lesson
from gancond.generative.toys import grid_of_25, players
from gancond.runs.sweeps import grid

lesson = Lesson("ch1_divergences", globals())

# %% [markdown]
# ## $f$-divergences
#
# These compare two densities point by point, through a convex $f$ with $f(1) = 0$. Writing $f$ as the upper envelope
# of its tangents turns the divergence into a game that needs only samples:
#
# $$
# D_f(p \,\|\, q) = \mathbb{E}_q \, f\!\left(\frac{p}{q}\right)
# = \max_T \; \mathbb{E}_p \, T(x) - \mathbb{E}_q \, f^*\big(T(x)\big) ,
# $$ (divergences-f)
#
# where $f^*(t) = \max_u (tu - f(u))$. That is **f-GAN**. For the squared Hellinger distance,
# $f(u) = (\sqrt u - 1)^2$, and putting $T = 1 - e^{-a}$ makes $D$'s loss
# $\mathbb{E}_p \, e^{-a} + \mathbb{E}_q \, e^{a}$. **LSGAN** regresses on the labels, which gives a Pearson $\chi^2$
# divergence. The **hinge** loss stops caring about a point once it is beyond a margin. **EBGAN** scores a point by
# how badly an {term}`auto-encoder <Auto-encoder>` rebuilds it, pushing that energy down on data and up to a margin on
# samples.


# %%
class Scores(GAN):
    """A GAN given by two functions of D's outputs on real and generated points."""

    def both(self, batch):
        return self.judge(torch.cat([batch["x"], self.fake(batch).detach()]), batch).float().chunk(2)

    def discriminator_terms(self, batch):
        return {"d": self.d_loss(*self.both(batch)).mean()}

    def generator_terms(self, batch):
        return {"g": self.g_loss(self.judge(self.fake(batch), batch).float()).mean()}

    def g_loss(self, fake):
        return -fake


class Hellinger(Scores):
    def d_loss(self, real, fake):
        return (-real).exp() + fake.exp()

    def g_loss(self, fake):
        return (-fake).clamp_max(8).exp()


class LSGAN(Scores):
    def d_loss(self, real, fake):
        return (real - 1) ** 2 + fake**2

    def g_loss(self, fake):
        return (fake - 1) ** 2


class Hinge(Scores):
    def d_loss(self, real, fake):
        return relu(1 - real) + relu(1 + fake)


class EBGAN(Scores):
    outputs = 2

    def judge(self, samples, batch):
        return -(self.d(samples) - samples).norm(dim=1)  # minus the energy

    def d_loss(self, real, fake):
        return -real + relu(1 + fake)


# %% [markdown]
# ## Integral probability metrics
#
# These ask how differently a *critic* can score the two on average, when it is kept within a family $\mathcal{F}$:
#
# $$
# \max_{f \in \mathcal{F}} \; \mathbb{E}_p \, f(x) - \mathbb{E}_q \, f(x) .
# $$ (divergences-ipm)
#
# No density ratio appears, so there is a gradient even when $p$ and $q$ do not overlap. Slopes of at most 1 give the
# Wasserstein distance. **WGAN** clips the weights to bound the slope, and **WGAN-GP** charges for it between real and
# generated points; the critic *subtracts* that penalty, where the thesis's eq. 1.27 adds it. We charge only for
# slopes over 1. **Fisher GAN** holds the critic's mean square at 1 with a Lagrange multiplier.


# %%
def steepness(critic, batch, fake):
    between = torch.lerp(batch["x"], fake.detach().float(), batch["u"]).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return relu(slope.norm(dim=1) - 1).square().mean()


class WGAN(Scores):
    def d_loss(self, real, fake):
        return fake - real

    def batch(self, rng):
        for name, weight in self.d.named_parameters():
            if "weight" in name:
                weight.data.clamp_(-0.3, 0.3)
        return super().batch(rng)


class WGANGP(Scores):
    d_loss = WGAN.d_loss

    def discriminator_terms(self, batch):
        return super().discriminator_terms(batch) | {"penalty": 0.1 * steepness(self.d, batch, self.fake(batch))}


class Fisher(Scores):
    multiplier, rho = 0.0, 0.05

    def d_loss(self, real, fake):
        slack = 1 - (real**2 + fake**2).mean() / 2
        self.multiplier = self.multiplier - self.rho * slack.detach()
        return fake - real - self.multiplier * slack + self.rho / 2 * slack**2


# %% [markdown]
# If $\mathcal{F}$ is the unit ball of a kernel $k$, the maximum has a closed form, the *maximum mean discrepancy*:
#
# $$
# \mathrm{MMD}^2 = \mathbb{E} \, k(x, x') + \mathbb{E} \, k(y, y')
# - 2 \, \mathbb{E} \, k(x, y), \qquad x, x' \sim p, \;\; y, y' \sim q .
# $$ (divergences-mmd)
#
# **MMD GAN** uses Gaussian kernels on features that the critic learns. **Cramér GAN** uses $k(a, b) = -\|a - b\|$,
# which gives the energy distance. Both bound the slope of the witness,
# $\mathbb{E}_p \, k(\cdot, x) - \mathbb{E}_q \, k(\cdot, y)$.


# %%
class MMD(Scores):
    outputs = 8

    def kernel(self, a, b):
        squares = (a**2).sum(1, keepdim=True) + (b**2).sum(1) - 2 * a @ b.T
        return self.profile(squares.float().clamp_min(0))

    def profile(self, squares):
        return (-squares).exp() + (-squares / 16).exp()

    def discrepancy(self, real, fake):
        (x, x2), (y, y2) = real.chunk(2), fake.chunk(2)  # Independent halves keep it unbiased.
        return (self.kernel(x, x2) + self.kernel(y, y2) - self.kernel(x, y2) - self.kernel(y, x2)).mean()

    def discriminator_terms(self, batch):
        real, fake = self.both(batch)

        def witness(samples):
            features = self.d(samples)
            return self.kernel(features, real[:32]).mean(1) - self.kernel(features, fake[:32]).mean(1)

        return {"d": -self.discrepancy(real, fake), "penalty": 0.1 * steepness(witness, batch, self.fake(batch))}

    def generator_terms(self, batch):
        return {"g": self.discrepancy(self.d(batch["x"]), self.d(self.fake(batch)))}


class Cramer(MMD):
    def profile(self, squares):
        return -(squares + 1e-4).sqrt()


# %% [markdown]
# ## The benchmark
#
# Every method gets the same networks, optimiser, rates and steps, and three seeds. $D$ also reads sines of its input,
# which help it to see narrow modes. `quality` is the share of samples within three deviations of a mode. A mode counts
# as covered if 0.4 % of all samples, a tenth of its fair share, lie that near.

# %%
methods = {
    "GAN, minimax": MinimaxGAN, "GAN": GAN, "f-GAN": Hellinger, "LSGAN": LSGAN, "hinge": Hinge, "EBGAN": EBGAN,
    "WGAN": WGAN, "WGAN-GP": WGANGP, "Fisher": Fisher, "MMD": MMD, "Cramér": Cramer,
}  # fmt: skip
target = grid_of_25()
data = target.sample((20_000,))


def benchmark(folder, method, seed):
    torch.manual_seed(seed)
    g, d = players(getattr(methods[method], "outputs", 1))
    lesson.train(methods[method](g, d, data, 2, batch=128, lr=(2e-3, 5e-3), momentum=0.0), 4000, seed=seed)
    samples = g(torch.randn(5000, 2))
    torch.save(samples, folder / "samples.pt")
    return target.coverage(samples)


runs = lesson.sweep(benchmark, grid(method=methods, seed=lesson.seeds))
table = runs.groupby("method", sort=False)[["modes", "quality"]].agg(["median", "min", "max"])
table.round(2)

# %% mystnb={"image": {"alt": "The data alone, then each method's samples (blue) over the data (orange)."}}
_, axes = plots.panels(12, 2.3, columns=4)
points(axes[0], data, title="data")
for axis, (method, group) in zip(axes[1:], runs.groupby("method", sort=False), strict=True):
    middle = group.sort_values(["modes", "quality"]).index[len(group) // 2]
    points(axis, torch.load(middle / "samples.pt"), data, method)

# %% [markdown]
# Each panel is the middle run of three. The methods fall into two camps, and the line between them is whether the
# critic's slope is bounded.
#
# - **With a free discriminator**, samples are sharp and most modes are lost. The plain GAN has the best quality, on
#   four modes of 25. Changing $f$ changes little. Fisher GAN bounds the critic's size but not its slope, and behaves
#   like these.
# - **With a bounded slope**, WGAN, WGAN-GP, MMD and Cramér reach all or nearly all of the modes. They are slow to
#   sharpen: after 4,000 steps, most of their samples still lie between modes. Uniform noise would have a quality of
#   0.07.
#
# So no loss wins outright. The shared settings matter too. Ours let $D$ see fine detail early, which makes the
# collapse severe, and a method that was tuned alone would do better than it does here.

# %% tags=["hide-input"]
modes, quality = table["modes", "median"], table["quality", "median"]
chance = target.coverage(5 * torch.rand(5000, 2) - 2.5)["quality"]
lesson.finish(
    {"modes": modes.to_dict(), "quality": quality.to_dict()},
    lambda: (
        {"the plain GAN drops modes": modes["GAN"] < 25, "the best remedy covers all": modes.max() == 25}
        | {f"{name} finds modes": quality[name] > 2 * chance for name in methods}
    ),
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: divergences-conjugate
# For $f(u) = u \log u$, the KL divergence, find $f^*$ and the best $T$ in {eq}`divergences-f`. Why might it train
# badly?
# ```
#
# ```{solution} divergences-conjugate
# :class: dropdown
# $f^*(t) = e^{t - 1}$ and $T = 1 + \log(p / q)$. Where there are data and no samples, $T$ grows without limit, and
# one stray sample there gives an enormous gradient.
# ```
#
# ```{exercise}
# :label: divergences-linear
# What does {eq}`divergences-mmd` become with $k(a, b) = a \cdot b$ on the raw points? Could it learn the grid?
# ```
#
# ```{solution} divergences-linear
# :class: dropdown
# It is the squared distance between the two means. A generator that always gives the origin would satisfy it.
# ```
