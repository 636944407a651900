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
# # Assignment 4. MAP conditioning and the weight `lam`
#
# The book conditions a GAN on single pixels. A well log is not like that: the tool averages over a stretch of rock, and
# some stretches are missing. You will condition on such averages, for signals simple enough that the true posterior is
# known, and see what `lam` does to the spread.
#
# Read `ch2_texture` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The objective follows from Bayes' rule (1). `lam` is right (2). The limit is read correctly (1) |
# | Four functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). Both ends are explained (2). A `lam` is chosen, with a reason (1) |

# %% nbgrader={"grade": false, "grade_id": "conditioning_setup", "locked": true, "schema_version": 3, "solution": false}
import torch

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# We measure $y = Ax + \varepsilon$ at $n$ places, and each error has the Laplace density $e^{-\lvert\varepsilon\rvert /
# b} / 2b$.
#
# 1. Show that the MAP estimate minimises $-\log p(x) + \lambda \cdot \frac1n \sum_i \lvert y_i - (Ax)_i \rvert$, and give
#    $\lambda$.
# 2. A generator is trained so that each of its samples has a low value of this objective. If it succeeds perfectly, does
#    it sample the posterior? What term is missing?

# %% [markdown] nbgrader={"grade": true, "grade_id": "map_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# 1. $-\log p(x \mid y) = -\log p(x) + \sum_i \lvert y_i - (Ax)_i \rvert / b + \text{const}$, so $\lambda = n / b$.
# 2. No. The mean objective is lowest when every sample is the MAP estimate. The divergence from the posterior is that
#    mean *minus the generator's entropy*, and only the entropy keeps the samples apart.

# %% [markdown]
# ## 2. The measurement (2 marks)


# %% nbgrader={"grade": false, "grade_id": "averaging_answer", "locked": false, "schema_version": 3, "solution": true}
def averaging_matrix(length, width):
    """A (blocks, length), which averages blocks of width cells that do not overlap. The last may be shorter."""
    # BEGIN SOLUTION
    member = torch.nn.functional.one_hot(torch.arange(length) // width).T.float()
    return member / member.sum(1, keepdim=True)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "averaging", "locked": true, "points": 2, "schema_version": 3, "solution": false}
wrong = {"These are sums, not means.": [[1, 1, 0, 0], [0, 0, 1, 1]]}
expect(averaging_matrix(4, 2), [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]], "Each row is one block.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    expect(averaging_matrix(8, 3) @ torch.arange(8.0), [1, 4, 6.5], "A shorter last block is a mean too.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. The misfit (4 marks)
#
# Missing measurements are NaN. Beware: NaN times 0 is NaN, in a gradient too.


# %% nbgrader={"grade": false, "grade_id": "misfit_answer", "locked": false, "schema_version": 3, "solution": true}
def misfit(x, y, A):
    """The mean absolute error over all the known entries of y (n, blocks), for x (n, length). 0 if none is known."""
    # BEGIN SOLUTION
    known = ~y.isnan()
    errors = (x @ A.T - y.nan_to_num()).abs() * known
    return errors.sum() / known.sum().clamp_min(1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "misfit", "locked": true, "points": 4, "schema_version": 3, "solution": false}
x, y = torch.zeros(1, 4, requires_grad=True), torch.tensor([[2.0, torch.nan, -4.0, 0.0]])
wrong = {"Divide by the known entries, not by all of them.": 1.5, "A measurement of 0 is known.": 3, "Take a mean.": 6}
expect(misfit(x, y, torch.eye(4)), 2, "Leave out the NaNs before you compute with them.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    misfit(x, y, torch.eye(4)).backward()
    expect(x.grad[0, :3], [-1 / 3, 0, 1 / 3], "The gradient is wrong.")
    ragged = torch.tensor([[1.0, 1.0], [torch.nan, 7.0]])
    expect(misfit(torch.zeros(2, 3), ragged, torch.ones(2, 3)), 3, "Every known entry of the batch counts equally.")
    expect(misfit(x, y * torch.nan, torch.eye(4)), 0, "It is 0 when nothing is known.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. The truth (4 marks)
#
# If $x \sim \mathcal N(0, C)$ and the errors are Gaussian with deviation $\sigma$, then $x$ and $y$ are jointly Gaussian.
# Write down their joint covariance, and condition on $y$.


# %% nbgrader={"grade": false, "grade_id": "posterior_answer", "locked": false, "schema_version": 3, "solution": true}
def posterior(C, A, y, sigma):
    """The mean (length,) and covariance (length, length) of x given one y (blocks,), which may hold NaNs."""
    # BEGIN SOLUTION
    A, y = A[~y.isnan()], y[~y.isnan()]
    gain = torch.linalg.solve(A @ C @ A.T + sigma**2 * torch.eye(len(y)), A @ C).T
    return gain @ y, C - gain @ A @ C
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "posterior", "locked": true, "points": 4, "schema_version": 3, "solution": false}
mean, covariance = posterior(torch.eye(1), torch.eye(1), torch.tensor([10.0]), 2.0)
wrong = {"The noise enters by its variance, not its deviation.": [10 / 3], "The noise is left out.": [10]}
expect(mean, [2], "Weigh the prior against the measurement.", wrong)
expect(covariance, [[0.8]], "A measurement can only lower the variance.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(1)
    root, rows, seen = torch.randn(4, 4), torch.randn(3, 4), torch.tensor([1.0, torch.nan, -2.0])
    before, used = root @ root.T + torch.eye(4), rows[[0, 2]]
    after = (before.inverse() + used.T @ used / 0.25).inverse()
    expect(
        posterior(before, rows, seen, 0.5)[0],
        after @ used.T @ seen[[0, 2]] / 0.25,
        "The mean is wrong with a NaN in y.",
    )
    expect(posterior(before, rows, seen, 0.5)[1], after, "The covariance is wrong with a NaN in y.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. Is the spread right? (2 marks)


# %% nbgrader={"grade": false, "grade_id": "coverage_answer", "locked": false, "schema_version": 3, "solution": true}
def coverage(samples, truth, level):
    """The share of the cells of truth (n, length) inside the central interval of samples (k, n, length).

    The interval holds the share level of the samples, and runs between two of torch.quantile's quantiles.
    """
    # BEGIN SOLUTION
    low, high = samples.quantile(torch.tensor([1 - level, 1 + level]) / 2, 0)
    return ((low <= truth) & (truth <= high)).float().mean()
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "coverage", "locked": true, "points": 2, "schema_version": 3, "solution": false}
ramp = torch.arange(101.0).view(-1, 1, 1).expand(-1, 1, 4)
wrong = {"Each tail holds half of what is left out.": 0.25}
expect(coverage(ramp, torch.tensor([[2.0, 7, 50, 93]]), 0.9), 0.75, "Take quantiles over the samples' axis.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    apart = torch.arange(11.0).view(-1, 1, 1) + torch.tensor([[0.0], [100.0]])
    expect(coverage(apart, torch.tensor([[5.0], [101.0]]), 0.5), 0.5, "Each cell has an interval of its own.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. Experiment (4 marks)
#
# Signals of 32 cells come from a smooth Gaussian prior. Each has eight block means, of which about half are missing. The
# discriminator sees only signals, so `lam` alone ties them to the measurements. Five generators train, in a minute or two.

# %% nbgrader={"grade": false, "grade_id": "conditioning_sweep", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd

from gancond import plots
from gancond.adversarial import GAN
from gancond.nets.small import mlp
from gancond.runs import resolve_preset
from gancond.training import fit

plots.use_style()
torch.manual_seed(0)
cells, sigma, A = torch.arange(32.0), 0.1, averaging_matrix(32, 4)
C = torch.exp(-((cells[:, None] - cells) ** 2) / 18) + 1e-3 * torch.eye(32)
signals = torch.randn(20_100, 32) @ torch.linalg.cholesky(C).T
logs = (signals @ A.T + sigma * torch.randn(len(signals), 8)).where(torch.rand(len(signals), 8) < 0.5, torch.nan)


class Conditioned(GAN):
    def generate(self, batch):
        return self.g(torch.cat([batch["z"], batch["y"].nan_to_num(), batch["y"].isnan()], -1)).float()

    def generator_terms(self, batch):
        return super().generator_terms(batch) | {"misfit": self.lam * misfit(self.fake(batch), batch["y"], A)}


exact = [torch.distributions.MultivariateNormal(*posterior(C, A, y, sigma), validate_args=False) for y in logs[:100]]
ensembles = {"true posterior": torch.stack([belief.sample((200,)) for belief in exact], 1)}
for lam in (0, 0.3, 3, 30, 300):
    gan = Conditioned(mlp(32, 96, 96, 32), mlp(32, 96, 96, 1), signals[100:], 16, labels=logs[100:], batch=128)
    gan.lam = lam
    fit(gan, 2 if resolve_preset(None) == "smoke" else 2000, device="cpu", progress=False)
    ensembles[f"lam {lam}"] = gan.generate(
        {"z": torch.randn(200, 100, 16), "y": logs[:100].expand(200, -1, -1)}
    ).detach()

table = {}
_, axes = plots.panels(6, 2.2)
for axis, (name, samples) in zip(axes, ensembles.items(), strict=True):
    axis.plot(samples[:15, 0].T, color=plots.SKY, linewidth=0.7)
    axis.errorbar(A @ cells, logs[0], xerr=2, fmt="none", color="black", zorder=3)
    axis.set(title=name, ylim=(-3.5, 3.5))
    error = misfit(samples.flatten(0, 1), logs[:100].repeat(200, 1), A)
    table[name] = torch.stack([error, samples.std(0).mean(), coverage(samples, signals[:100], 0.9)]).tolist()
pd.DataFrame(table, ["misfit", "spread", "90 % coverage"]).T.round(2)

# %% [markdown]
# Describe what happens at each end of the sweep. Why is the true posterior's misfit not 0? Which `lam` would you give a
# geologist, and how could you choose it without knowing the true posterior?

# %% [markdown] nbgrader={"grade": true, "grade_id": "map_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# At `lam` 0 the samples ignore the measurements, and have about the prior's spread. At 30 and above they fit more closely
# than the noise allows, and the spread collapses, even where nothing was measured. The true misfit is about 0.08, since
# the truth does not pass through noisy measurements. No `lam` gives both: 3 has the right misfit and a third of the right
# coverage, and 0.3 covers better but fits badly. Either is a fair choice if the fault is stated. Without the posterior, hide
# some measurements and check how often the ensemble covers them. A term for diversity, as in the book, is the real cure.
