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
# # Assignment 6. Occlusion with a von Mises-Fisher model
#
# The book's Compositional Net gives every kernel one concentration, and lets the object or the occluder win each position
# outright. You will build a model that learns its concentrations, and that sums over the two explanations. Its features
# have three dimensions, where the normaliser has a closed form.
#
# Read `ch5_bayes` and `ch5_compositional` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The integral is done (2). Both conditions for the maximum are found (2) |
# | Four functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). The failure without outliers is explained (2). The prior is discussed (1) |

# %% nbgrader={"grade": false, "grade_id": "occlusion_setup", "locked": true, "schema_version": 3, "solution": false}
import math

import torch

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# On the unit sphere in three dimensions, $p(f) = e^{\kappa \mu^\top f} / Z(\kappa)$.
#
# 1. Find $Z(\kappa)$. The band of the sphere where $\mu^\top f$ lies between $t$ and $t + dt$ has area $2\pi\, dt$.
# 2. Features $f_n$ have weights $w_n$, and their weighted mean is $m$. Find the $\mu$ of greatest likelihood, and the
#    equation that $\kappa$ must solve.

# %% [markdown] nbgrader={"grade": true, "grade_id": "vmf_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# 1. $Z = 2\pi \int_{-1}^1 e^{\kappa t} dt = 4\pi \sinh(\kappa) / \kappa$.
# 2. We maximise $\kappa \mu^\top m - \log Z$. So $\mu = m / \lVert m \rVert$, and $\lVert m \rVert = (\log Z)' =
#    \coth\kappa - 1/\kappa$.

# %% [markdown]
# ## 2. The density (3 marks)
#
# It must work for $\kappa$ from 0.01 to 1,000, where $\sinh$ overflows, and pass a gradient to $\kappa$.


# %% nbgrader={"grade": false, "grade_id": "density_answer", "locked": false, "schema_version": 3, "solution": true}
def log_vmf(f, mu, kappa):
    """log p(f), for f and mu (..., 3) and a tensor kappa (...) that broadcast against each other."""
    # BEGIN SOLUTION
    log_z = math.log(2 * math.pi) + kappa + (-torch.expm1(-2 * kappa)).log() - kappa.log()
    return kappa * (f * mu).sum(-1) - log_z
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "density", "locked": true, "points": 3, "schema_version": 3, "solution": false}
up = torch.tensor([0.0, 0, 1])
expect(log_vmf(up, up, torch.tensor(2.0)), -1.1262, "Check Z.", {"The normaliser is left out.": 2})
expect(log_vmf(up, up, torch.tensor(1000.0)), 5.0699, "Take exp(kappa) out of the sinh before the logarithm.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    from scipy.stats import vonmises_fisher

    torch.manual_seed(1)
    spots, sharpness = torch.nn.functional.normalize(torch.randn(5, 3).double()), torch.tensor([0.01, 3, 200]).double()
    reference = [
        [vonmises_fisher([0, 0, 1], k.item()).logpdf(spot.numpy()).item() for k in sharpness] for spot in spots
    ]
    expect(
        log_vmf(spots[:, None].float(), up, sharpness.float()), reference, "It is wrong over a range of kappa at once."
    )
    learned = torch.tensor(2.0, requires_grad=True)
    log_vmf(up, up, learned).backward()
    expect(learned.grad, 0.4627, "The gradient with respect to kappa is wrong.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. Fitting (3 marks)
#
# The equation for $\kappa$ has no closed solution. With $R = \lVert m \rVert$, use the approximation
# $\kappa = R\,(3 - R^2) / (1 - R^2)$.


# %% nbgrader={"grade": false, "grade_id": "fitting_answer", "locked": false, "schema_version": 3, "solution": true}
def fit_vmf(f, w):
    """mu (..., 3) and kappa (...), from features (n, ..., 3) and weights (n, ...) that need not sum to 1."""
    # BEGIN SOLUTION
    m = (w[..., None] * f).sum(0) / w.sum(0)[..., None]
    length = m.norm(dim=-1)
    return m / length[..., None], length * (3 - length**2) / (1 - length**2)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "fitting", "locked": true, "points": 3, "schema_version": 3, "solution": false}
mu, kappa = fit_vmf(torch.eye(3), torch.tensor([3.0, 4.0, 0.0]))
expect(
    mu, [0.6, 0.8, 0], "Use the weights.", {"A mean of directions is shorter than 1. Rescale it.": [3 / 7, 4 / 7, 0]}
)
expect(kappa, 3.631, "R is the length of the weighted mean, before you rescale it.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    from scipy.stats import vonmises_fisher

    clouds = [torch.tensor(vonmises_fisher([0, 1, 0], k, seed=0).rvs(4000)).float() for k in (20, 80)]
    directions, concentrations = fit_vmf(torch.stack(clouds, 1), torch.full((4000, 2), 0.3))
    expect(directions, [[0, 1, 0]] * 2, "mu is wrong for two positions at once.", tolerance=0.02)
    expect(concentrations, [20, 80], "kappa is wrong for two positions at once.", tolerance=0.08)


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. Summing over the explanations (3 marks)
#
# A position is occluded with probability `prior`, and an occluder's feature is uniform on the sphere. Here and
# in the next task, $\log p(f)$ can be as low as −900, where $p(f)$ itself underflows.


# %% nbgrader={"grade": false, "grade_id": "robust_answer", "locked": false, "schema_version": 3, "solution": true}
def robust_score(log_p, prior):
    """The log-likelihood (...) of whole images, from the object's log p(f) at each position (..., positions).

    prior is a number from 0 up to, but not including, 1.
    """
    # BEGIN SOLUTION
    occluder = torch.tensor(prior / (4 * math.pi)).log()
    return torch.logaddexp(log_p + math.log1p(-prior), occluder).sum(-1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "robust", "locked": true, "points": 3, "schema_version": 3, "solution": false}
wrong = {"Add the two explanations; do not take the larger.": -4.2050, "The sphere's area is missing.": -1.3863}
expect(robust_score(torch.tensor([0.0, -50.0]), 0.25), -4.1788, "Weigh each explanation by its prior.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    faint = torch.tensor([[[-900.0, 1.0], [-2.0, -3.0]]])
    expect(robust_score(faint, 0.0), [[-899, -5]], "With a prior of 0 it is the plain log-likelihood, however low.")
    expect(robust_score(faint, 0.9), [[-3.7051, -5.0325]], "It is wrong for a batch, with a prior of 0.9.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. The occlusion map (3 marks)


# %% nbgrader={"grade": false, "grade_id": "occlusion_map_answer", "locked": false, "schema_version": 3, "solution": true}
def occlusion_map(log_p, prior):
    """The posterior probability that each position is occluded, for 0 < prior < 1."""
    # BEGIN SOLUTION
    return torch.sigmoid(math.log(prior / (1 - prior)) - math.log(4 * math.pi) - log_p)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "occlusion_map", "locked": true, "points": 3, "schema_version": 3, "solution": false}
level = torch.tensor([-math.log(4 * math.pi)])
wrong = {"This is the probability of being visible, or the priors are swapped.": [0.8], "The prior is left out.": [0.5]}
expect(occlusion_map(level, 0.2), [0.2], "Where both explain a feature equally, the prior stands.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    expect(occlusion_map(torch.tensor([[-900.0, 0, 200]]), 0.6), [[1, 0.1066, 0]], "It is wrong for strong evidence.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. Experiment (4 marks)
#
# The features are **synthetic**. Ten similar classes each have a direction at 49 positions, and some positions are more
# reliable than others. An occluder replaces a share of the positions with directions near one of its own.

# %% nbgrader={"grade": false, "grade_id": "occlusion_occluders", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd
from sklearn.metrics import roc_auc_score
from torch.nn.functional import normalize

from gancond import plots

plots.use_style()
torch.manual_seed(0)
templates = normalize(torch.randn(49, 3) + 0.25 * torch.randn(10, 49, 3), dim=-1)
noise = torch.linspace(0.05, 0.5, 49)[:, None]


def examples(count):
    return normalize(templates + noise * torch.randn(count, 10, 49, 3), dim=-1)


mu, kappa = fit_vmf(examples(100), torch.ones(100, 10, 49))
accuracy, auc = {}, {}
for share in (0, 0.2, 0.4, 0.6, 0.8, 0.9):
    hidden = torch.rand(100, 10, 49) < share
    occluder = normalize(torch.randn(100, 10, 1, 3) + 0.5 * torch.randn(100, 10, 49, 3), dim=-1)
    log_p = log_vmf(torch.where(hidden[..., None], occluder, examples(100))[:, :, None], mu, kappa)
    answers = {prior: robust_score(log_p, prior).argmax(2) for prior in (0.0, 0.001, 0.1, 0.6, 0.99)}
    accuracy[share] = {prior: (answer == torch.arange(10)).float().mean().item() for prior, answer in answers.items()}
    if share:
        chosen = log_p.take_along_dim(answers[0.6][..., None, None], 2)[:, :, 0]
        auc[share] = roc_auc_score(hidden.flatten(), occlusion_map(chosen, 0.6).flatten())
table = pd.DataFrame(accuracy).rename_axis("prior")
table.T.plot(ax=plots.panels(1, 3)[1][0], marker=".", xlabel="share hidden", ylabel="accuracy")
pd.concat([table, pd.DataFrame([auc], ["AUC of the map"])]).round(2)

# %% [markdown]
# Why does a prior of 0 fail so early, and why does a prior as small as 0.001 mend most of that? Which positions do the
# harm? Must the prior match the true share that is hidden?

# %% [markdown] nbgrader={"grade": true, "grade_id": "vmf_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# With a prior of 0, an occluded position costs $\kappa (1 - \mu^\top f)$, which is hundreds of nats at the most reliable
# positions. Chance differences between the classes there drown the evidence of all the visible ones. Any prior above 0
# caps that cost at the same value for every class, and the cap depends only on the prior's logarithm. So the prior need
# not match: a wide range does about equally well.
