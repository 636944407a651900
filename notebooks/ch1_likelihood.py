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
# # Maximum likelihood and mixtures
#
# A classifier learns where one class ends and the next begins. A *generative* model learns where the data are, so it
# can draw new data, and notice a point that belongs nowhere. This page fits the simplest such model by the principle
# that most others approximate. It follows section 1.1.1 of {cite:t}`ruffino`.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from torch.distributions import Categorical, MixtureSameFamily, MultivariateNormal

from gancond import plots
from gancond.generative.figures import points, slider
from gancond.generative.lesson import Lesson

lesson = Lesson("ch1_likelihood", globals())

# %% [markdown]
# ## Two questions about the same points
#
# Both kinds of model choose their parameters $\theta$ to make what was observed as probable as possible. They differ
# in what they count as observed:
#
# $$
# \text{discriminative: } \max_\theta \; \mathbb{E} \log p_\theta(y \mid x), \qquad
# \text{generative: } \max_\theta \; \mathbb{E} \log p_\theta(x) .
# $$ (likelihood-two)
#
# Our synthetic data come from three Gaussians, so we know the right answer.


# %% mystnb={"image": {"alt": "A classifier's boundaries and the density, for the same clusters."}}
def mixture(weights, means, covariances):
    return MixtureSameFamily(Categorical(weights), MultivariateNormal(means, covariances))


shapes = torch.tensor([[[0.3, 0.2], [0.2, 0.25]], [[0.1, 0.0], [0.0, 0.45]], [[0.4, -0.1], [-0.1, 0.08]]]).double()
centres = torch.tensor([[-1.1, 0.9], [1.3, 0.6], [-0.2, -1.2]]).double()
truth = mixture(torch.tensor([0.45, 0.3, 0.25]).double(), centres, shapes)
labels = truth.mixture_distribution.sample((600,))
x, held_out = MultivariateNormal(centres[labels], shapes[labels]).sample(), truth.sample((5000,))

side = torch.linspace(-3, 3, 120).double()
plane = torch.cartesian_prod(side, side)
classifier = LogisticRegression().fit(x.numpy(), labels.numpy())
_, axes = plots.panels(2, 3.3)
axes[0].contourf(side, side, classifier.predict(plane.numpy()).reshape(120, 120).T, cmap="cividis", alpha=0.3)
axes[1].contour(side, side, truth.log_prob(plane).exp().view(120, 120).T, colors=plots.VERMILION, linewidths=1)
for axis, title in zip(axes, ("p(y | x)", "p(x)"), strict=True):
    points(axis, x, title=title)

far = torch.tensor([[10.0, 10.0]]).double()
sureness = classifier.predict_proba(far.numpy()).max()
print(f"at (10, 10) the classifier is {sureness:.1%} sure; log p(x) is {truth.log_prob(far).item():.0f}")

# %% [markdown]
# The classifier is confident about a point far from anything that it has seen. Only $p(x)$ can say that the point is
# absurd.
#
# ## Expectation-maximisation
#
# A Gaussian mixture picks a component $k$ with probability $\pi_k$, and draws from it:
#
# $$
# \log p_\theta(x) = \log \sum_k \pi_k \, \mathcal{N}(x \mid \mu_k, \Sigma_k) .
# $$ (likelihood-mixture)
#
# If we knew each point's component, we would take each group's mean and covariance and be done. EM guesses. For any
# distribution $r$ over the components, Jensen's inequality gives
#
# $$
# \log p_\theta(x) \ge \sum_k r_k \log \frac{\pi_k \, \mathcal{N}(x \mid \mu_k, \Sigma_k)}{r_k} ,
# $$ (likelihood-bound)
#
# with equality when $r_k = p_\theta(k \mid x)$. The **E step** sets $r$ to that, so the bound touches the likelihood.
# The **M step** maximises the bound, which gives weighted means and covariances. Neither can lower the likelihood.


# %%
def em_step(x, weights, means, covariances):
    log_joint = weights.log() + MultivariateNormal(means, covariances).log_prob(x[:, None])
    r = log_joint.softmax(1)  # E: each component's share of each point
    counts = r.sum(0)  # M: weighted moments
    means = r.T @ x / counts[:, None]
    centred = x[:, None] - means
    covariances = torch.einsum("nk,nki,nkj->kij", r, centred, centred) / counts[:, None, None]
    return counts / len(x), means, covariances + 1e-6 * torch.eye(2)


def em(x, means, steps):
    path = [(torch.ones(len(means)).double() / len(means), means, torch.eye(2).double().repeat(len(means), 1, 1))]
    for _ in range(steps):
        path.append(em_step(x, *path[-1]))
    return path


path = em(x, torch.tensor([[-2.0, -2.0], [0.0, 0.0], [2.0, -2.0]]).double(), 60)
log_likelihoods = torch.stack([mixture(*theta).log_prob(x).mean() for theta in path])
shown = [0, 1, 2, 3, 5, 8, 12, 20, 60]


def draw(axis, index):
    points(axis, x)
    axis.contour(
        side, side, mixture(*path[shown[index]]).log_prob(plane).exp().view(120, 120).T, colors=plots.VERMILION
    )


slider(draw, [f"step {k}: log-likelihood {log_likelihoods[k]:.3f}" for k in shown], "The mixture as EM fits it")

# %% [markdown]
# Drag the slider. From a poor start the likelihood only rises. scikit-learn, given the same start, takes the same
# steps.

# %%
weights, means, covariances = (part.numpy() for part in path[0])
start = {"weights_init": weights, "means_init": means, "precisions_init": covariances}
reference = GaussianMixture(3, tol=1e-14, max_iter=5000, **start).fit(x.numpy())
gap = (em(x, path[0][1], reference.n_iter_)[-1][1] - torch.tensor(reference.means_)).abs().max().item()
assert gap < 1e-6 and (log_likelihoods.diff() > -1e-9).all()
print(f"the means differ by {gap:.0e}")

# %% [markdown]
# ## How many components?
#
# More components always fit the training points better. Points that were held out tell the truth.

# %% mystnb={"image": {"alt": "Training and held-out log-likelihood against the number of components."}}
fits = {k: mixture(*em(x, x[:k], 150)[-1]) for k in (1, 2, 3, 5, 8, 12, 20)}
table = pd.DataFrame(
    {k: [fit.log_prob(data).mean().item() for data in (x, held_out)] for k, fit in fits.items()},
    ["training", "held out"],
).T
_, axes = plots.panels(2, 3)
table.plot(ax=axes[0], marker=".", xlabel="components", ylabel="log-likelihood")
axes[0].axhline(truth.log_prob(held_out).mean(), color="grey", linestyle=":")
points(axes[1], mixture(*path[-1]).sample((600,)), x, "samples (blue) and data")

# %% [markdown]
# The held-out curve comes close to the true model's value, which is dotted, and then falls as extra components fit
# chance. To sample, we pick a component and compute $\mu + \Sigma^{1/2} z$ for standard normal $z$. Every model that
# follows keeps this form, simple noise through a function, and makes the function a neural network.

# %% tags=["hide-input"]
shortfall = (truth.log_prob(held_out) - mixture(*path[-1]).log_prob(held_out)).mean().item()
lesson.finish(
    {"held_out_shortfall": shortfall, "gap_to_scikit_learn": gap},
    lambda: {"EM finds the mixture": shortfall < 0.05, "20 components overfit": table["held out"].idxmax() < 20},
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: likelihood-collapse
# Why does `em_step` add $10^{-6} I$ to each covariance?
# ```
#
# ```{solution} likelihood-collapse
# :class: dropdown
# A component that sits on one point and shrinks gives that point unbounded density. So the likelihood has no maximum,
# and without a floor EM can run into such a spike.
# ```
#
# ```{exercise}
# :label: likelihood-kl
# Show that maximising the likelihood minimises $\mathrm{KL}(p_\text{data} \,\|\, p_\theta)$.
# ```
#
# ```{solution} likelihood-kl
# :class: dropdown
# The divergence is $\mathbb{E} \log p_\text{data}(x) - \mathbb{E} \log p_\theta(x)$, and the first term does not
# depend on $\theta$. The gap below the dotted line is an estimate of it.
# ```
