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
# # The variational auto-encoder
#
# A [mixture](ch1_likelihood.ipynb) has a few components. Give it one for every point $z$ of a continuous space, with
# a network $G(z)$ to say where each lies, and it can model handwriting. But $p(x) = \int p(x \mid z) \, p(z) \, dz$
# is now beyond computing, and so is EM's E step. The VAE {cite:p}`kingma2014` trains a second network to do that step
# approximately. See section 1.1.2 of {cite:t}`ruffino`.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import math

import pandas as pd
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import binary_cross_entropy_with_logits

from gancond import plots
from gancond.data.image_sets import as_images
from gancond.generative.figures import diagram, digit_rows
from gancond.generative.lesson import Lesson
from gancond.nets.small import ImageReader, mlp
from gancond.training import Minimise

lesson = Lesson("ch1_vae", globals())
x, _, x_test, y_test = lesson.digits()

# %% mystnb={"image": {"alt": "The encoder gives a mean and a deviation, and a code goes to the decoder."}}
_ = diagram(
    {
        "x": (0, 0),
        "[encoder]": (1, 0),
        "μ; σ": (2, 0),
        "noise ε": (2, 1),
        "z = μ + σε": (3, 0),
        "[decoder]": (4, 0),
        "p(x | z)": (5, 0),
    },
    "x > encoder > μ; σ > z = μ + σε > decoder > p(x | z), noise ε > z = μ + σε",
)

# %% [markdown]
# ## The bound
#
# EM's bound holds for any distribution $q$ over $z$. Let an {term}`encoder <Encoder-decoder>` supply
# $q(z \mid x) = \mathcal{N}(\mu, \sigma^2)$. Rearranged, the bound is
#
# $$
# \log p(x) \ge \underbrace{\mathbb{E}_{q} \log p(x \mid z)}_{\text{reconstruction}}
# - \underbrace{\mathrm{KL}\big(q(z \mid x) \,\|\, p(z)\big)}_{\text{the code's cost}} ,
# $$ (vae-elbo)
#
# the *evidence lower bound*, or ELBO. The loss is its negative, so the KL is **added**; the thesis's eq. 1.8
# subtracts it. For a standard normal prior,
#
# $$
# \mathrm{KL} = \tfrac12 \sum_j \big( \mu_j^2 + \sigma_j^2 - 1 - \log \sigma_j^2 \big) .
# $$ (vae-kl)


# %%
def kl(mean, log_deviation):
    return 0.5 * (mean**2 + (2 * log_deviation).exp() - 1 - 2 * log_deviation).sum(-1)


mean, log_deviation = torch.randn(2, 5, 3)
torch.testing.assert_close(
    kl(mean, log_deviation), kl_divergence(Normal(mean, log_deviation.exp()), Normal(0, 1)).sum(-1)
)

# %% [markdown]
# ## Gradients through chance
#
# The first term averages over a distribution that we are training. Writing $z = \mu + \sigma \varepsilon$ moves the
# chance into $\varepsilon$, which has no parameters. Note that it is the deviation $\sigma$, not the variance, that
# multiplies it. For the mean of any $f(z)$, the *score function* estimator $f(z) \, \nabla \log q(z)$ is also unbiased.
# Here are both for $\frac{d}{d\mu} \mathbb{E} \, z^2$ at $\mu = 2$, which is 4.

# %%
noise = torch.randn(100_000)
estimates = pd.DataFrame({"reparametrised": 2 * (2 + noise), "score function": (2 + noise) ** 2 * noise})
estimates.agg(["mean", "std"]).round(2)

# %% [markdown]
# The same mean, with several times the noise. Now the model, on real handwritten digits. Each pixel is black or white,
# drawn afresh with its grey level as the probability, so that $p(x \mid z)$ is a true probability. Here and later,
# `orthogonal=True` trains with [Muon](../book/details.md#training) in place of Adam.


# %%
class VAE(nn.Module):
    def __init__(self, latent):
        super().__init__()
        self.encoder, self.decoder = ImageReader(outputs=2 * latent, bounded=False), mlp(latent, 96, 96, 784)

    def encode(self, bits):
        return self.encoder(2 * bits - 1).chunk(2, 1)

    def cost(self, bits, z):  # -log p(x | z)
        logits = self.decoder(z).float()
        return binary_cross_entropy_with_logits(logits, bits.flatten(1).expand_as(logits), reduction="none").sum(-1)

    def terms(self, images):
        bits = torch.bernoulli((images + 1) / 2)
        mean, log_deviation = self.encode(bits)
        z = mean + log_deviation.exp() * torch.randn_like(mean)
        return {"reconstruction": self.cost(bits, z).mean(), "kl": kl(mean, log_deviation).mean()}

    def draw(self, z):
        return (2 * self.decoder(z).sigmoid() - 1).view(-1, 1, 28, 28)


models = {latent: VAE(latent) for latent in (2, 10)}
for model in models.values():
    lesson.train(Minimise(model, model.terms, x, batch=64, lr=5e-3, orthogonal=True), 2000)

# %% mystnb={"image": {"alt": "Test digits, their reconstructions, and new samples."}}
bits, vae = torch.bernoulli((x_test + 1) / 2), models[10]
rebuilt = vae.draw(vae.encode(bits)[0])
_ = digit_rows({"unseen": x_test[:20], "rebuilt": rebuilt[:20], "sampled": vae.draw(torch.randn(60, 10))})

# %% [markdown]
# Ten numbers keep most of what a digit is. The pictures are soft because each shows the mean of all the images that
# share a code.
#
# ## How tight is the bound?
#
# Averaging $p(x, z) / q(z \mid x)$ over many draws of $z$ *before* taking the logarithm gives a tighter bound, which
# tends to $\log p(x)$.


# %%
def log_likelihood(model, draws):
    mean, log_deviation = model.encode(bits[:200])
    q = Normal(mean, log_deviation.exp())
    z = q.sample((draws,))
    log_ratio = (Normal(0, 1).log_prob(z) - q.log_prob(z)).sum(-1) - model.cost(bits[:200], z)
    return (log_ratio.logsumexp(0) - math.log(draws)).mean().item()


table = pd.DataFrame(
    {f"{k} dimensions": {f"{n} draws": log_likelihood(m, n) for n in (1, 10, 200)} for k, m in models.items()}
)
table.round(1)

# %% [markdown]
# These are nats for each test digit; one draw is the ELBO. The gap between the rows is the price of a Gaussian encoder.
#
# ## The latent space
#
# With two dimensions we can see all of it. No label was used in training.

# %% mystnb={"image": {"alt": "Test digits placed by their codes, and digits decoded from a grid."}}
_, axes = plots.panels(2, 3.6)
codes = models[2].encode(bits)[0]
for digit in range(10):
    axes[0].scatter(*codes[y_test == digit][:40].T, marker=f"${digit}$", s=30, linewidths=0.3)
steps = Normal(0, 1).icdf(torch.linspace(0.04, 0.96, 14))
decoded = models[2].draw(torch.cartesian_prod(steps.flip(0), steps).flip(1))
axes[1].imshow(plots.mosaic(as_images(decoded), 14), cmap="gray", extent=(0, 1, 0, 1))
axes[0].set(xlabel="$z_1$", ylabel="$z_2$")
_ = axes[1].set(xlabel="quantile of $z_1$", ylabel="quantile of $z_2$")

# %% [markdown]
# Like digits gather, and the KL term packs the groups together, which is why a random code decodes to something.
# Digits that look alike, such as 4 and 9, overlap.

# %% tags=["hide-input"]
kept = lesson.judge().accuracy(rebuilt, y_test)
lesson.finish(
    {"log_likelihood": table.to_dict(), "class_kept": kept},
    lambda: {
        "reconstructions keep their class": kept > 0.8,
        "more draws tighten the bound": (table.iloc[-1] > table.iloc[0]).all(),
        "ten dimensions beat two": table.iloc[-1, 1] > table.iloc[-1, 0],
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: vae-gap
# Show that $\log p(x)$ exceeds the ELBO by exactly $\mathrm{KL}\big(q(z \mid x) \,\|\, p(z \mid x)\big)$.
# ```
#
# ```{solution} vae-gap
# :class: dropdown
# The ELBO is $\mathbb{E}_q \log \frac{p(x, z)}{q(z \mid x)}$. Put $p(x, z) = p(x) \, p(z \mid x)$, and it splits into
# $\log p(x)$ and minus that divergence.
# ```
#
# ```{exercise}
# :label: vae-beta
# Multiply the `kl` term by 0, then by 20. Predict the reconstructions and the samples first.
# ```
#
# ```{solution} vae-beta
# :class: dropdown
# At 0 it is a plain {term}`auto-encoder <Auto-encoder>`: sharp reconstructions, but codes that need not lie where the
# prior draws them, so poor samples. At 20 a code costs more than it saves, and every output tends to the mean digit.
# ```
