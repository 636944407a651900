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
# # Assignment 1. EM and the VAE
#
# A mixture and a variational autoencoder both explain an image by a hidden cause, and both learn by raising a lower bound
# on its likelihood. The book fits Gaussians. Here the digits are black and white, so you will fit Bernoulli pixels, and
# then measure how loose the VAE's bound is.
#
# Read `ch1_likelihood` and `ch1_vae` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The M step follows from a stated objective (2). Jensen's inequality is applied the right way round (2) |
# | Five functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). The gap is explained (2). The comparison of models is fair (1) |

# %% nbgrader={"grade": false, "grade_id": "em_vae_setup", "locked": true, "schema_version": 3, "solution": false}
import math

import torch

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# A mixture picks component $k$ with probability $\pi_k$, then sets pixel $d$ to 1 with probability $\theta_{kd}$.
#
# 1. Given responsibilities $r_{nk}$, find the $\theta_{kd}$ that maximises the expected log joint probability plus
#    $a \log\theta_{kd} + a \log(1 - \theta_{kd})$. Why do we want $a > 0$ for digits?
# 2. With weights $w_j = p(x, z_j) / q(z_j \mid x)$ for $K$ independent $z_j \sim q$, show that
#    $L_K = \mathbb E \log \frac1K \sum_j w_j$ is at most $\log p(x)$. What is $L_1$?

# %% [markdown] nbgrader={"grade": true, "grade_id": "em_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# 1. The terms in $\theta_{kd}$ are $(a + \sum_n r_{nk} x_{nd}) \log\theta + (a + \sum_n r_{nk}(1 - x_{nd})) \log(1 -
#    \theta)$. Their derivative vanishes at $\theta = (a + \sum_n r_{nk} x_{nd}) / (2a + \sum_n r_{nk})$. With $a = 0$ a
#    corner pixel gets $\theta = 0$, and one test digit with ink there has likelihood zero.
# 2. The logarithm is concave, so $L_K \le \log \mathbb E \frac1K \sum_j w_j$. Each weight has mean $\int p(x, z)\, dz =
#    p(x)$. $L_1$ is the evidence lower bound.

# %% [markdown]
# ## 2. The E step (3 marks)
#
# A digit has 784 pixels, so its probability underflows. Work in logarithms.


# %% nbgrader={"grade": false, "grade_id": "e_step_answer", "locked": false, "schema_version": 3, "solution": true}
def e_step(x, weights, theta):
    """For x (n, d) of 0 and 1, weights (k,) and theta (k, d): the responsibilities (n, k) and log p(x) (n,)."""
    # BEGIN SOLUTION
    joint = weights.log() + x @ theta.log().T + (1 - x) @ (1 - theta).log().T
    return joint.softmax(1), joint.logsumexp(1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "e_step", "locked": true, "points": 3, "schema_version": 3, "solution": false}
r, log_p = e_step(torch.tensor([[1.0, 0]]), torch.tensor([0.25, 0.75]), torch.tensor([[0.8, 0.5], [0.4, 0.5]]))
expect(r, [[0.4, 0.6]], "Use Bayes' rule over the components.", {"The weights are left out.": [[2 / 3, 1 / 3]]})
expect(log_p, [-1.3863], "Sum the joint over components.", {"Pixels that are 0 count too.": [-0.6931]})
r, _ = e_step(torch.ones(1, 784), torch.tensor([0.5, 0.5]), torch.full((2, 784), 0.1))
expect(r, [[0.5, 0.5]], "Do not leave the logarithms until you have normalised.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(1)
    pixels, mix, means = torch.rand(5, 30).round(), torch.rand(3).softmax(0), 0.1 + 0.8 * torch.rand(3, 30)
    reference = torch.distributions.Bernoulli(means).log_prob(pixels[:, None]).sum(2) + mix.log()
    expect(
        e_step(pixels, mix, means)[0],
        reference.softmax(1),
        "The responsibilities are wrong for several digits at once.",
    )
    expect(e_step(pixels, mix, means)[1], reference.logsumexp(1), "log p(x) is wrong for several digits at once.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. The M step (2 marks)


# %% nbgrader={"grade": false, "grade_id": "m_step_answer", "locked": false, "schema_version": 3, "solution": true}
def m_step(x, r, a):
    """The weights (k,), which are not smoothed, and theta (k, d) from your derivation."""
    # BEGIN SOLUTION
    return r.mean(0), (a + r.T @ x) / (2 * a + r.sum(0)[:, None])
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "m_step", "locked": true, "points": 2, "schema_version": 3, "solution": false}
weights, theta = m_step(torch.tensor([[1.0], [1], [0]]), torch.tensor([[1.0, 0], [1, 0], [0, 1]]), 1.0)
expect(weights, [2 / 3, 1 / 3], "The weights must sum to 1.")
expect(theta, [[3 / 4], [1 / 3]], "Compare with your derivation.", {"Ones and zeros each get a.": [[1], [1 / 2]]})


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(2)
    pixels, soft = torch.rand(9, 4).round(), torch.randn(9, 3).softmax(1)
    at = m_step(pixels, soft, 0.3)[1].detach().clone().requires_grad_()
    (((0.3 + soft.T @ pixels) * at.log()).sum() + ((0.3 + soft.T @ (1 - pixels)) * (1 - at).log()).sum()).backward()
    expect(at.grad, torch.zeros(3, 4), "With soft responsibilities, theta is not at the maximum.")
    expect(m_step(pixels, soft, 0.3)[0], soft.sum(0) / 9, "With soft responsibilities, the weights are wrong.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. The divergence from a learned prior (3 marks)
#
# The book's prior is $\mathcal N(0, I)$. Ours has a mean and a diagonal variance of its own. Work out
# $\mathrm{KL}(q \,\Vert\, p)$ for two diagonal Gaussians.


# %% nbgrader={"grade": false, "grade_id": "kl_answer", "locked": false, "schema_version": 3, "solution": true}
def kl(mean_q, log_var_q, mean_p, log_var_p):
    """KL(q || p), summed over the last axis."""
    # BEGIN SOLUTION
    ratio = (log_var_q.exp() + (mean_q - mean_p) ** 2) / log_var_p.exp()
    return 0.5 * (log_var_p - log_var_q + ratio - 1).sum(-1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "kl", "locked": true, "points": 3, "schema_version": 3, "solution": false}
one, zero = torch.ones(1, 2), torch.zeros(1, 2)
expect(kl(one, one, one, one), [0], "A distribution does not diverge from itself.")
wrong = {"A divergence is never negative: the sign is flipped.": [-0.7358], "q and p are swapped.": [1.7183]}
expect(kl(one, zero, zero, one), [0.7358], "Check each term, and the half.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(3)
    four = torch.randn(4, 6, 3)
    pair = [torch.distributions.Normal(four[k], (four[k + 1] / 2).exp()) for k in (0, 2)]
    expect(kl(*four), torch.distributions.kl_divergence(*pair).sum(1), "It is wrong when both variances differ from 1.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. Sampling with a gradient (2 marks)


# %% nbgrader={"grade": false, "grade_id": "draw_answer", "locked": false, "schema_version": 3, "solution": true}
def draw(mean, log_var, noise):
    """Turn standard normal noise (k, n, d) into samples of the Gaussians (n, d)."""
    # BEGIN SOLUTION
    return mean + (log_var / 2).exp() * noise
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "draw", "locked": true, "points": 2, "schema_version": 3, "solution": false}
z = draw(torch.ones(1, 1), torch.full((1, 1), math.log(9)), torch.ones(1, 1, 1))
expect(z, [[[4]]], "Shift and scale the noise.", {"Scale by the deviation, not the variance.": [[[10]]]})


# BEGIN HIDDEN TESTS
def hidden_tests():
    spread = torch.zeros(2, 3, requires_grad=True)
    draw(torch.zeros(2, 3), spread, torch.ones(5, 2, 3)).sum().backward()
    expect(spread.grad, torch.full((2, 3), 2.5), "The gradient must reach the variance.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. A tighter bound (2 marks)
#
# Cut the samples into groups of $K$ in a row, estimate $L_K$ from each group, and average those. A real weight is as small
# as $e^{-500}$.


# %% nbgrader={"grade": false, "grade_id": "tighter_bound_answer", "locked": false, "schema_version": 3, "solution": true}
def tighter_bound(log_weights, K):
    """An estimate of L_K for each image, from log w_j as (samples, n). K divides the number of samples."""
    # BEGIN SOLUTION
    return log_weights.unflatten(0, (-1, K)).logsumexp(1).mean(0) - math.log(K)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "tighter_bound", "locked": true, "points": 2, "schema_version": 3, "solution": false}
wrong = {"This is a sum of weights, not a mean.": [1.3863], "Average first, then take the logarithm.": [0.5493]}
expect(tighter_bound(torch.tensor([[1.0], [3.0]]).log(), 2), [0.6931], "See the definition of L_K.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    expect(
        tighter_bound(torch.tensor([[-500.0], [-500], [-700], [-700]]), 2),
        [-600],
        "It is wrong for two groups of tiny weights.",
        tolerance=1e-5,
    )


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 7. Experiment (4 marks)
#
# The next cells fit mixtures and a VAE with your functions, in about a minute, and score them on 500 unseen digits.

# %% nbgrader={"grade": false, "grade_id": "em_vae_mixtures", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd
from torch.distributions import Bernoulli, Normal

from gancond import plots
from gancond.data.image_sets import load_images
from gancond.nets.small import mlp
from gancond.runs import resolve_preset
from gancond.training import Minimise, fit

plots.use_style()
torch.manual_seed(0)
quick, digits = resolve_preset(None) == "smoke", load_images("digits")
train, test = (torch.tensor(part > 127).flatten(1).float() for part in (digits.train, digits.test[:500]))
scores, pictures = {}, {}
for count in (1, 10, 100):
    r = torch.randn(len(train), count).softmax(1)
    for _ in range(2 if quick else 30):
        weights, theta = m_step(train, r, 0.1)
        r, _ = e_step(train, weights, theta)
    scores[f"mixture of {count}"] = e_step(test, weights, theta)[1].mean().item()
    pictures[f"mixture of {count}"] = 255 * theta[torch.multinomial(weights, 16, True)].view(16, 28, 28, 1).numpy()

# %% nbgrader={"grade": false, "grade_id": "em_vae_vae", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
vae = torch.nn.ModuleDict({"encoder": mlp(784, 256, 32), "decoder": mlp(16, 256, 784)})
vae.prior = torch.nn.Parameter(torch.zeros(2, 16))


def terms(x):
    mean, log_var = vae["encoder"](x).float().chunk(2, 1)
    pixels = Bernoulli(logits=vae["decoder"](draw(mean, log_var, torch.randn_like(mean)[None])[0]).float())
    return {"misfit": -pixels.log_prob(x).sum(1).mean(), "kl": kl(mean, log_var, *vae.prior).mean()}


fit(Minimise(vae, terms, train), 2 if quick else 3000, device="cpu", progress=False)
vae.requires_grad_(False)
mean, log_var = vae["encoder"](test).chunk(2, 1)
q, prior = Normal(mean, (log_var / 2).exp()), Normal(vae.prior[0], (vae.prior[1] / 2).exp())
z = draw(mean, log_var, torch.randn(100, *mean.shape))
log_w = Bernoulli(logits=vae["decoder"](z)).log_prob(test).sum(2) + (prior.log_prob(z) - q.log_prob(z)).sum(2)
scores |= {f"VAE, K = {K}": tighter_bound(log_w, K).mean().item() for K in (1, 10, 100)}
plots.image_rows(pictures | {"VAE": 255 * vae["decoder"](prior.sample((16,))).sigmoid().view(16, 28, 28, 1).numpy()})
pd.Series(scores, name="nats for each digit").round(1)

# %% [markdown]
# How does $L_K$ change with $K$, and what does the gap between $L_1$ and $L_{100}$ tell you about the encoder? The
# mixtures' scores are exact and the VAE's are bounds. Can you still say which model is better?

# %% [markdown] nbgrader={"grade": true, "grade_id": "em_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# $L_K$ rises with $K$, by several nats, and ever more slowly. $\log p(x) - L_1$ is the divergence of $q$ from the true
# posterior, so the gap is a lower bound on how far the encoder is from it. Even $L_1$ is tens of nats above the best
# mixture's exact score. A lower bound that wins settles the matter; one that lost would settle nothing.
