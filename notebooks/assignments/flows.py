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
# # Assignment 2. Flows
#
# A flow turns data into Gaussian noise by steps that can be undone, and keeps count of how each step stretches space. The
# book uses coupling layers. You will build two other kinds: an autoregressive layer, and one that bends each axis's tails.
#
# Read `ch1_flows` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The Jacobian's shape is justified (2). The derivative is right (1). The costs are right (1) |
# | Four functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). The effect of the order is explained (2). The floor is used (1) |

# %% nbgrader={"grade": false, "grade_id": "flows_setup", "locked": true, "schema_version": 3, "solution": false}
import math

import torch

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# An autoregressive layer maps $x$ to $z_i = (x_i - m_i)\, e^{-s_i}$, where $m_i$ and $s_i$ depend only on
# $x_1, \dots, x_{i-1}$. One call to a *conditioner* gives them all.
#
# 1. Find $\log \lvert \det \partial z / \partial x \rvert$.
# 2. How many calls does it take to go from $x$ to $z$, and how many to go back? Compare with a coupling layer.
# 3. Find $\log dz/dx$ for $z = \sinh(e^t \operatorname{asinh} x - b)$.

# %% [markdown] nbgrader={"grade": true, "grade_id": "flows_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# 1. $z_i$ depends on no later $x_j$, so the Jacobian is triangular. Its diagonal is $e^{-s_i}$, and the answer is
#    $-\sum_i s_i$.
# 2. One forwards. Going back, $x_i$ needs every earlier $x_j$, so it takes $d$. A coupling layer takes one each way, but
#    changes only half the coordinates.
# 3. $t + \log\cosh(e^t \operatorname{asinh} x - b) - \frac12 \log(1 + x^2)$.

# %% [markdown]
# ## 2. The autoregressive layer (3 marks)


# %% nbgrader={"grade": false, "grade_id": "forward_answer", "locked": false, "schema_version": 3, "solution": true}
def autoregressive(x, conditioner):
    """z (n, d) and the log-determinant (n,). conditioner(x) gives m and s, each (n, d)."""
    # BEGIN SOLUTION
    m, s = conditioner(x)
    return (x - m) * (-s).exp(), -s.sum(1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "forward", "locked": true, "points": 3, "schema_version": 3, "solution": false}
z, log_det = autoregressive(torch.tensor([[3.0, 5.0]]), lambda x: (torch.ones_like(x), torch.full_like(x, math.log(2))))
expect(z, [[1, 2]], "Subtract, then divide.")
expect(log_det, [-1.3863], "Sum over the coordinates.", {"The layer shrinks space, so the sign is flipped.": [1.3863]})


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(1)
    lower, point = torch.randn(2, 4, 4).tril(-1), torch.randn(1, 4)
    matrix = torch.autograd.functional.jacobian(lambda v: autoregressive(v, lambda u: (u @ lower.mT).tanh())[0], point)
    found = autoregressive(point, lambda u: (u @ lower.mT).tanh())[1]
    expect(found, matrix.view(1, 4, 4).slogdet()[1], "The log-determinant is not that of your own map.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. Going back (3 marks)


# %% nbgrader={"grade": false, "grade_id": "inverse_answer", "locked": false, "schema_version": 3, "solution": true}
def autoregressive_inverse(z, conditioner):
    """The x (n, d) that the layer maps to z. Leave z as it is."""
    # BEGIN SOLUTION
    x = torch.zeros_like(z)
    for _ in range(z.shape[1]):
        m, s = conditioner(x)
        x = m + s.exp() * z
    return x
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "inverse", "locked": true, "points": 3, "schema_version": 3, "solution": false}
def running_sum(x):
    return x.cumsum(1) - x, torch.zeros_like(x)


wrong = {"The conditioner reads x, not z, so find one coordinate at a time.": [[1, 2, 3]]}
expect(autoregressive_inverse(torch.ones(1, 3), running_sum), [[1, 2, 4]], "Solve the layer's equation for x.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(2)
    lower, start = torch.randn(2, 6, 6).tril(-1), torch.randn(5, 6)
    shifts, logs = (start @ lower.mT).tanh()
    noise = (start - shifts) / logs.exp()
    expect(
        autoregressive_inverse(noise, lambda u: (u @ lower.mT).tanh()),
        start,
        "It fails with scales, in six dimensions.",
    )
    expect(noise, (start - shifts) / logs.exp(), "z was changed in place.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. Bending the tails (3 marks)


# %% nbgrader={"grade": false, "grade_id": "bend_answer", "locked": false, "schema_version": 3, "solution": true}
def bend(x, t, b):
    """z (n, d) and the log-determinant (n,) of the map in question 3. t and b are (d,)."""
    # BEGIN SOLUTION
    inner = t.exp() * x.asinh() - b
    return inner.sinh(), (t + inner.cosh().log() - 0.5 * x.square().log1p()).sum(1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "bend", "locked": true, "points": 3, "schema_version": 3, "solution": false}
z, log_det = bend(torch.tensor([[2.0, -1.0]]), torch.zeros(2), torch.zeros(2))
expect(z, [[2, -1]], "With t = b = 0 the map is the identity.")
expect(log_det, [0], "The identity stretches nothing.", {"asinh has a derivative too.": [1.1513]})


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(3)
    points, tails, skews = torch.randn(4, 3, requires_grad=True), 0.3 * torch.randn(3), torch.randn(3)
    bent = torch.sinh(tails.exp() * torch.asinh(points) - skews)
    slopes = torch.autograd.grad(bent.sum(), points)[0]
    expect(bend(points, tails, skews)[0], bent, "z is wrong when t and b are not 0.")
    expect(bend(points, tails, skews)[1], slopes.log().sum(1), "The log-determinant is wrong when t and b are not 0.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. The density (3 marks)


# %% nbgrader={"grade": false, "grade_id": "log_density_answer", "locked": false, "schema_version": 3, "solution": true}
def log_density(x, layers):
    """log p(x) (n,), if the layers in order turn x into standard normal noise. Each gives z and a log-determinant."""
    # BEGIN SOLUTION
    stretch = 0
    for layer in layers:
        x, log_det = layer(x)
        stretch = stretch + log_det
    return stretch - 0.5 * (x.square() + math.log(2 * math.pi)).sum(1)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "log_density", "locked": true, "points": 3, "schema_version": 3, "solution": false}
def halve(x):
    return x / 2, torch.full((len(x),), -x.shape[1] * math.log(2))


wrong = {
    "The log-determinants are missing, so the density does not integrate to 1.": [-1.4189],
    "Only one layer's log-determinant is counted.": [-2.1121],
    "Add the log-determinants; do not subtract them.": [-0.0326],
}
expect(log_density(torch.tensor([[4.0]]), [halve, halve]), [-2.8052], "Check the Gaussian's constant.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    plane = torch.cartesian_prod(*[torch.linspace(-12, 12, 241)] * 2)
    expect(log_density(plane, [halve]).exp().sum() * 0.01, 1, "In two dimensions the density does not integrate to 1.")
    moved = log_density(torch.tensor([[6.0]]), [lambda v: (v - 2, torch.zeros(1)), halve])
    expect(moved, [-3.6121], "The layers must be applied in the order given.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. Experiment (4 marks)
#
# The data are a banana: $x_1$ is Gaussian, and $x_2$ is $x_1^2$ plus a little noise. Three flows learn it, in about a
# minute. The table gives their loss on new points, and the true density's, which no model can beat on average.

# %% nbgrader={"grade": false, "grade_id": "flows_banana", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd

from gancond import plots
from gancond.nets.small import mlp
from gancond.runs import resolve_preset
from gancond.training import Minimise, fit


class Layer(torch.nn.Module):
    def __init__(self, swap):
        super().__init__()
        self.swap, self.second, self.first = swap, mlp(1, 32, 32, 2), torch.nn.Parameter(torch.zeros(4, 2))

    def conditioner(self, x):
        return torch.stack([self.first[0].expand(len(x), 2), self.second(x[:, :1]).float()], 2).unbind(1)

    def forward(self, x):
        z, log_det = autoregressive(x.flip(1) if self.swap else x, self.conditioner)
        z, more = bend(z, 0.3 * self.first[1].tanh(), self.first[2])
        return z, log_det + more


plots.use_style()
torch.manual_seed(0)
noise = torch.randn(6000, 2)
train, test = torch.stack([noise[:, 0], noise[:, 0] ** 2 + 0.3 * noise[:, 1]], 1).split(4000)
losses = {"truth": (0.5 * noise[4000:].square().sum(1).mean() + math.log(2 * math.pi * 0.3)).item()}
grid = torch.cartesian_prod(torch.linspace(5, -1, 80), torch.linspace(-3, 3, 80)).flip(1)
pictures = {}
for name, swaps in {"x1 first": [False], "x2 first": [True], "x2 first, then x1": [True, True]}.items():
    flow = torch.nn.ModuleList(map(Layer, swaps))
    task = Minimise(flow, lambda x, flow=flow: {"loss": -log_density(x, flow).mean()}, train, 256, 3e-3)
    fit(task, 2 if resolve_preset(None) == "smoke" else 3000, device="cpu", progress=False)
    with torch.no_grad():
        losses[name], pictures[name] = (
            -log_density(test, flow).mean().item(),
            log_density(grid, flow).exp().view(80, 80),
        )
plots.image_grid({"density": [picture.nan_to_num().numpy() for picture in pictures.values()]}, list(pictures))
pd.Series(losses, name="nats for each point").round(2)

# %% [markdown]
# Every joint density can be factorised in either order. Why, then, does the order matter so much for one layer? What does
# depth change? What would you conclude from a loss well below the truth's?

# %% [markdown] nbgrader={"grade": true, "grade_id": "flows_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# With $x_1$ first, one layer nearly matches the truth, since $x_2$ given $x_1$ is Gaussian. With $x_2$ first it is far
# worse: $x_1$ given $x_2$ has two peaks, and a shifted, scaled and bent Gaussian has one. Alternating layers can
# straighten the banana whichever comes first. A loss well below the truth's means a density that integrates to more than
# 1, which is a wrong log-determinant.
