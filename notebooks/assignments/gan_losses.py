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
# # Assignment 3. GAN losses and mode collapse
#
# A GAN can make sharp samples of a few modes and forget the rest. You will write three remedies that the package does not
# hold, and a measure of collapse, and see which of them work on a ring of eight Gaussians.
#
# Read `ch1_gan` and `ch1_divergences` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The best discriminator is derived (2). Its loss under collapse is right (2) |
# | Four functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). Coverage is set against quality (2). The seeds are heeded (1) |

# %% nbgrader={"grade": false, "grade_id": "gan_losses_setup", "locked": true, "schema_version": 3, "solution": false}
import torch
from torch.nn.functional import softplus

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# A *relativistic* discriminator sees a real point $x$ and a generated one $x'$, and must say which is which. With logits
# $c$, it minimises $-\mathbb E \log \operatorname{sigmoid}(c(x) - c(x'))$.
#
# 1. Find the best $c$ in terms of the densities $p$ of the data and $q$ of the generator. Is it unique? Consider the two
#    orders in which a pair of points can come.
# 2. A generator puts all its mass on $m$ of 8 equal, separate modes, and fits those perfectly. What is the best
#    discriminator's loss?

# %% [markdown] nbgrader={"grade": true, "grade_id": "gan_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# 1. The pair $(a, b)$ comes with weight $p(a) q(b)$ and in the other order with $p(b) q(a)$. The best logit for that choice
#    is the logarithm of their ratio, which $c = \log p - \log q$ gives. Any constant may be added.
# 2. On a dropped mode $c$ is infinite, and the loss is 0. Elsewhere $c$ is constant, and the loss is $\log 2$. So it is
#    $\frac m8 \log 2$.

# %% [markdown]
# ## 2. Learning from the best samples (3 marks)
#
# In *top-k* training, G ignores the samples that D likes least. Its loss is the mean of $-\log D$ over the others. All the
# scores here are logits $c$, with $D = \operatorname{sigmoid}(c)$, and every loss must stay finite for logits of ±200.


# %% nbgrader={"grade": false, "grade_id": "top_k_answer", "locked": false, "schema_version": 3, "solution": true}
def top_k_loss(fake, k):
    """G's loss on the k most convincing of the logits fake, which are (n, 1)."""
    # BEGIN SOLUTION
    return softplus(-fake.flatten().topk(k).values).mean()
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "top_k", "locked": true, "points": 3, "schema_version": 3, "solution": false}
wrong = {"These are the samples that D likes least.": 1.8709, "Divide by k, not by n.": 0.2734}
expect(top_k_loss(torch.tensor([[0.0], [-3.0], [2.0]]), 2), 0.4100, "Take the mean of -log D.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    logits = torch.tensor([[-200.0], [0.0], [-201.0], [200.0]], requires_grad=True)
    top_k_loss(logits, 3).backward()
    expect(
        logits.grad[:, 0], [-1 / 3, -1 / 6, 0, 0], "Only the kept samples get a gradient, however large their logits."
    )


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. A relativistic loss (3 marks)
#
# D minimises the loss of section 1, and G the same with the roles exchanged.


# %% nbgrader={"grade": false, "grade_id": "relativistic_answer", "locked": false, "schema_version": 3, "solution": true}
def relativistic_losses(real, fake):
    """D's loss and G's, each a mean over the pairs (real[i], fake[i])."""
    # BEGIN SOLUTION
    return softplus(fake - real).mean(), softplus(real - fake).mean()
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "relativistic", "locked": true, "points": 3, "schema_version": 3, "solution": false}
d_loss, g_loss = relativistic_losses(torch.tensor([5.0]), torch.tensor([3.0]))
expect(d_loss, 0.1269, "Only the difference matters.", {"D's loss and G's are swapped.": 2.1269})
expect(g_loss, 2.1269, "Exchange the roles.", {"Minus D's loss would saturate. Exchange the roles instead.": -0.1269})


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(1)
    first, second = 3 * torch.randn(2, 6, 1)
    reference = [-torch.nn.functional.logsigmoid(sign * (first - second)).mean() for sign in (1, -1)]
    expect(torch.stack(relativistic_losses(first, second)), reference, "Take the loss of each pair, and then the mean.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. A penalty on the slope (3 marks)
#
# The penalty is $\frac12\, \mathbb E\, \lVert \nabla_x c(x) \rVert^2$. It will be trained on, so it needs a gradient of
# its own. See `torch.autograd.grad`.


# %% nbgrader={"grade": false, "grade_id": "penalty_answer", "locked": false, "schema_version": 3, "solution": true}
def slope_penalty(d, x):
    """The penalty of the network d at the points x (n, dims). Leave x as it is."""
    # BEGIN SOLUTION
    x = x.detach().requires_grad_()
    (slope,) = torch.autograd.grad(d(x).sum(), x, create_graph=True)
    return 0.5 * slope.square().sum(1).mean()
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "penalty", "locked": true, "points": 3, "schema_version": 3, "solution": false}
w = torch.tensor([3.0, 4.0], requires_grad=True)
value = slope_penalty(lambda x: x @ w, torch.zeros(5, 2))
wrong = {"Square the norm.": 2.5, "Differentiate the sum of the logits, not their mean.": 0.5}
expect(value, 12.5, "Sum over the coordinates, and average over the points.", wrong)
assert value.requires_grad, "The penalty has no gradient, so it cannot train D. Keep the graph of the slope."


# BEGIN HIDDEN TESTS
def hidden_tests():
    curve, spots = torch.tensor(2.0, requires_grad=True), torch.tensor([[1.0, 0], [1, 2]])
    slope_penalty(lambda v: curve * v.square().sum(1), spots).backward()
    expect(curve.grad, 24, "The penalty's own gradient is wrong for a curved D.")
    assert not spots.requires_grad, "x was changed."


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. How many modes? (3 marks)
#
# Counting the modes that have any sample flatters a generator that all but ignores some. Use $e^H$, where $H$ is the
# entropy of the shares that the modes get.


# %% nbgrader={"grade": false, "grade_id": "modes_answer", "locked": false, "schema_version": 3, "solution": true}
def effective_modes(samples, centres, reach):
    """exp(H) for the samples (n, 2) that lie within reach of their nearest centre (k, 2). It is 0 if none does."""
    # BEGIN SOLUTION
    distance, nearest = torch.cdist(samples, centres).min(1)
    counts = nearest[distance < reach].bincount()
    return torch.special.entr(counts / counts.sum()).sum().exp().item() if counts.sum() else 0.0
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "modes", "locked": true, "points": 3, "schema_version": 3, "solution": false}
centres = torch.tensor([[0.0, 0], [5, 0], [10, 0]])
expect(effective_modes(centres, centres, 1), 3, "Equal shares give the number of modes.")
expect(effective_modes(centres[[0, 2]], centres, 1), 2, "An empty mode adds 0 to the entropy.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    cloud = torch.tensor([[0.1, 0], [0, 0.1], [0, 0], [5, 0], [10, 3]])
    expect(
        effective_modes(cloud, centres, 1),
        1.7548,
        "Leave out the samples that are out of reach before you take shares.",
    )
    expect(effective_modes(cloud + 50, centres, 1), 0, "It is 0 if no sample is within reach.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. Experiment (4 marks)
#
# Four GANs learn the ring, with three seeds each, in a few minutes. `quality` is the share of samples on a mode.

# %% nbgrader={"grade": false, "grade_id": "gan_losses_ring", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd

from gancond import plots
from gancond.adversarial import GAN
from gancond.generative.toys import players, ring_of_8
from gancond.runs import resolve_preset
from gancond.training import fit


class Variant(GAN):
    def discriminator_terms(self, batch):
        x, fake = batch["x"], self.fake(batch).detach()
        if self.name.startswith("relativistic"):
            terms = {"loss": relativistic_losses(self.d(x), self.d(fake))[0]}
        else:
            terms = {"loss": softplus(-self.d(x)).mean() + softplus(self.d(fake)).mean()}
        if self.name.endswith("penalty"):
            terms["penalty"] = 0.1 * slope_penalty(self.d, torch.cat([x, fake]))
        return terms

    def generator_terms(self, batch):
        if self.name.startswith("relativistic"):
            return {"loss": relativistic_losses(self.d(batch["x"]), self.d(self.fake(batch)))[1]}
        return {"loss": top_k_loss(self.d(self.fake(batch)), 32 if self.name == "top half" else 64)}


plots.use_style()
ring, rows, names = ring_of_8(), [], ["plain", "top half", "relativistic", "relativistic, penalty"]
_, axes = plots.panels(4, 2.4, 4)
for axis, name in zip(axes, names, strict=True):
    for seed in range(3):
        torch.manual_seed(seed)
        gan = Variant(*players(), ring.sample((4000,)), 2, lr=(2e-3, 1e-3))
        gan.name = name
        fit(gan, 2 if resolve_preset(None) == "smoke" else 2000, seed=seed, device="cpu", progress=False)
        samples = gan.g(torch.randn(2000, 2)).detach()
        modes = effective_modes(samples, ring.centres, 3 * ring.deviation)
        rows.append({"loss": name, "seed": seed, "modes": modes, "quality": ring.coverage(samples)["quality"]})
    axis.scatter(*samples.T, s=2)
    axis.set(title=name, xlim=(-3, 3), ylim=(-3, 3), aspect="equal")
pd.DataFrame(rows).pivot_table(["modes", "quality"], "loss", "seed", sort=False).round(2)

# %% [markdown]
# Which change does most against collapse, and what does it cost? Which differences are too small to trust with three
# seeds? Describe a generator that scores 8 modes and is still useless.

# %% [markdown] nbgrader={"grade": true, "grade_id": "gan_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# The penalty does most. With it the relativistic GAN finds 6 to 8 modes, against 2 to 3 for the plain one. It costs quality,
# as more samples fall between the modes. The other three differ by no more than their seeds do, so we cannot rank them,
# though dropping the worst samples plainly does not help coverage. A generator that scatters points evenly over the plane
# scores 8, with a quality near 0; so does one that repeats the eight centres, with no spread at all.
