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
# # Assignment 5. Stokes vectors, a narrower cone and a constrained CycleGAN
#
# The book's camera has perfect polarisers, and its light may be fully polarised. Yours has polarisers that leak, and looks
# at matt surfaces, whose degree of polarisation never passes $\rho < 1$. You will work out the optics again, and hold a
# small CycleGAN to them.
#
# Read `ch3_polarimetry` and `ch3_cyclegan` first. Allow two to three hours.
#
# **How to work.** Fill in each answer cell, and run the test below it: a failure says what to look at. Grading adds
# hidden tests on other inputs, and gives a task its marks if all of them pass. Add cells if you like, but do not delete
# the ones that are here. Before you hand in this file, restart the kernel and run everything.
#
# | Rubric | Marks | For full marks |
# |---|---|---|
# | Derivation | 4 | The problem is reduced to a plane (1). All three cases are found (2), with their conditions (1) |
# | Four functions | 12 | The visible and hidden tests pass |
# | Experiment | 4 | Your numbers are quoted (1). Penalty and projection are compared (2). A limit of both is named (1) |

# %% nbgrader={"grade": false, "grade_id": "stokes_setup", "locked": true, "schema_version": 3, "solution": false}
import math

import torch

from gancond.course import expect

# %% [markdown]
# ## 1. Derivation (4 marks)
#
# The admissible Stokes vectors are now the cone $r \le \rho\, s_0$, where $r = \lVert (s_1, s_2) \rVert$. Find the
# nearest point of the cone to any $s$. A sketch in the plane of $s_0$ and $r$ will help.

# %% [markdown] nbgrader={"grade": true, "grade_id": "cone_derivation", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# The cone is round, so the nearest point keeps the direction of $(s_1, s_2)$, and we can work with $(s_0, r)$. If $r \le
# \rho s_0$, it is $s$ itself. Otherwise it is on the edge $h\,(1, \rho)$ with $h \ge 0$. Projecting on that line gives $h =
# (s_0 + \rho r) / (1 + \rho^2)$. Where that is negative, so that $\rho r \le -s_0$, the nearest point is the tip, 0.

# %% [markdown]
# ## 2. A leaky camera (3 marks)
#
# A perfect polariser at the angle $a$ passes $\frac12 (s_0 + s_1 \cos 2a + s_2 \sin 2a)$. A leaky one passes that, plus
# the share `leak` of what a perfect one would block.


# %% nbgrader={"grade": false, "grade_id": "camera_answer", "locked": false, "schema_version": 3, "solution": true}
def camera_matrix(degrees, leak):
    """The matrix (angles, 3) from a Stokes vector to the intensities behind polarisers at a tensor of angles."""
    # BEGIN SOLUTION
    twice = 2 * degrees.deg2rad()
    return torch.stack([torch.full_like(twice, 1 + leak), (1 - leak) * twice.cos(), (1 - leak) * twice.sin()], 1) / 2
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "camera", "locked": true, "points": 3, "schema_version": 3, "solution": false}
wrong = {"A polariser repeats every 180 degrees, so the angle is doubled.": [[0.5, 0, 0.5]]}
expect(camera_matrix(torch.tensor([90.0]), 0), [[0.5, -0.5, 0]], "torch's sines take radians.", wrong)
expect(camera_matrix(torch.tensor([30.0]), 1), [[1, 0, 0]], "A polariser that leaks everything is a window.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    through = camera_matrix(torch.tensor([0.0, 60, 120, 150]), 0.1) @ torch.tensor([2.0, -1.0, math.sqrt(3)])
    expect(through, [0.65, 2, 0.65, 0.2], "Fully polarised light does not follow Malus's law with a leak.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 3. Tilting the camera (2 marks)


# %% nbgrader={"grade": false, "grade_id": "tilt_answer", "locked": false, "schema_version": 3, "solution": true}
def tilt(s, degrees):
    """The Stokes vectors (..., 3) seen after the camera turns by this number of degrees, in the sense of the angle a."""
    # BEGIN SOLUTION
    cos, sin = math.cos(math.radians(2 * degrees)), math.sin(math.radians(2 * degrees))
    return s @ torch.tensor([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "tilt", "locked": true, "points": 2, "schema_version": 3, "solution": false}
wrong = {"This turns the light, not the camera.": [1, -1, 0], "The angle is not doubled.": [1, 0.7071, 0.7071]}
expect(tilt(torch.tensor([1.0, 0, 1]), 45), [1, 1, 0], "Light at 45 degrees now lies along the camera's 0.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    beams = torch.tensor([[[2.0, 1, 0], [3, 0, -2]]])
    expect(tilt(beams, 30), [[[2, 0.5, -0.866], [3, -1.732, -1]]], "It is wrong for a batch, at 30 degrees.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 4. The projection (4 marks)
#
# A network will be trained through it, so its gradient must be finite everywhere, for unpolarised light too.


# %% nbgrader={"grade": false, "grade_id": "projection_answer", "locked": false, "schema_version": 3, "solution": true}
def project(s, rho):
    """The nearest admissible vector to each of s (..., 3)."""
    # BEGIN SOLUTION
    s0, r = s[..., :1], s[..., 1:].norm(dim=-1, keepdim=True)
    height = ((s0 + rho * r) / (1 + rho**2)).clamp_min(0)
    edge = torch.cat([height, rho * height * s[..., 1:] / r.clamp_min(1e-9)], -1)
    return torch.where(r <= rho * s0, s, edge)
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "projection", "locked": true, "points": 4, "schema_version": 3, "solution": false}
expect(project(torch.tensor([4.0, 1, 0]), 0.5), [4, 1, 0], "An admissible vector stays where it is.")
wrong = {"This is admissible, but not the nearest: s0 must rise too.": [1, 0, 0.5]}
expect(project(torch.tensor([1.0, 0, 3]), 0.5), [2, 0, 1], "Project on the cone's edge.", wrong)
expect(project(torch.tensor([-3.0, 1, 0]), 0.5), [0, 0, 0], "There is a third case. Light cannot be negative.")


# BEGIN HIDDEN TESTS
def hidden_tests():
    torch.manual_seed(1)
    anywhere = torch.randn(20, 25, 3)
    nearest = project(anywhere, 0.3)
    step = anywhere - nearest
    assert (nearest[..., 1:].norm(dim=-1) <= 0.3 * nearest[..., 0] + 1e-5).all(), "Some results are outside the cone."
    assert (0.3 * step[..., 1:].norm(dim=-1) <= 1e-5 - step[..., 0]).all(), "Some results are not the nearest."
    expect((step * nearest).sum(-1), torch.zeros(20, 25), "Some results are not the nearest.")
    unpolarised = torch.tensor([[1.0, 0, 0], [-1, 0, 0]], requires_grad=True)
    project(unpolarised, 0.3).sum().backward()
    expect(unpolarised.grad, [[1, 1, 1], [0, 0, 0]], "The gradient is wrong for unpolarised light.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 5. The generators' terms (3 marks)
#
# `g_xy` makes Stokes vectors, and `g_yx` turns them back. Every output of `g_xy` must go through `admit` before another
# network, or a loss, sees it.


# %% nbgrader={"grade": false, "grade_id": "cycle_answer", "locked": false, "schema_version": 3, "solution": true}
def cycle_loss(x, y, g_xy, g_yx, admit):
    """The mean absolute error of the round trip from x, plus that of the round trip from y."""
    # BEGIN SOLUTION
    from_x, from_y = g_yx(admit(g_xy(x))), admit(g_xy(g_yx(y)))
    return (from_x - x).abs().mean() + (from_y - y).abs().mean()
    # END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "cycle", "locked": true, "points": 3, "schema_version": 3, "solution": false}
value = cycle_loss(
    torch.tensor([[3.0]]), torch.tensor([[10.0]]), lambda x: 2 * x, lambda y: y / 2, lambda y: y.clamp(max=4)
)
wrong = {
    "admit is never used.": 0,
    "The trip from y must end with admit.": 1,
    "The trip from x needs admit half-way.": 6,
}
expect(value, 7, "Follow each trip by hand.", wrong)


# BEGIN HIDDEN TESTS
def hidden_tests():
    gains = torch.tensor([2.0, 3.0], requires_grad=True)
    cycle_loss(
        torch.ones(4, 2), 2 * torch.ones(3, 2), lambda v: gains[0] * v, lambda v: gains[1] * v, torch.relu
    ).backward()
    expect(gains.grad, [9, 6], "Both trips must pass a gradient to both generators.")


hidden_tests()
# END HIDDEN TESTS

# %% [markdown]
# ## 6. Experiment (4 marks)
#
# To keep it to a minute or two, an "image" is one pixel. Domain X holds a surface's brightness and slope. Domain Y holds
# the Stokes vectors of other, **synthetic** surfaces, many of them near the cone's edge. Three CycleGANs learn to go from
# X to Y: one unconstrained, one with a penalty on the distance from the cone, and one that projects.

# %% nbgrader={"grade": false, "grade_id": "stokes_cyclegan", "locked": true, "schema_version": 3, "solution": false} tags=["experiment"]
import pandas as pd

from gancond import plots
from gancond.adversarial.losses import least_squares_loss
from gancond.nets.small import mlp
from gancond.runs import resolve_preset
from gancond.training import Phase, Task, fit

RHO = 0.5


def surfaces(count, rng=None):
    bright, slope, turn = torch.rand(3, count, generator=rng)
    x = torch.stack([bright, slope * (2 * math.pi * turn).cos(), slope * (2 * math.pi * turn).sin()], 1)
    return x, (0.5 + bright[:, None]) * torch.cat(
        [torch.ones(count, 1), RHO * x[:, 1:] / (slope[:, None] + 1e-6) ** 0.8], 1
    )


class Cycle(Task):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.admit = kind, (lambda s: project(s.float(), RHO)) if kind == "projection" else (lambda s: s)
        self.g, self.d = (torch.nn.ModuleList(mlp(3, 64, 64, outputs) for _ in "xy") for outputs in (3, 1))
        self.g[0][-1].bias.data[0] = 1

    @property
    def model(self):
        return self.g

    def batch(self, rng):
        return {"x": surfaces(128, rng)[0], "y": surfaces(128, rng)[1]}

    def generators(self, b):
        raw = self.g[0](b["x"]).float()
        b["fake_x"], b["fake_y"] = self.g[1](b["y"]), self.admit(raw)
        terms = {"fool": least_squares_loss([self.d[0](b["fake_x"]), self.d[1](b["fake_y"])], 1)}
        if self.kind == "penalty":
            terms["cone"] = 3000 * (raw - project(raw.detach(), RHO)).square().sum(1).mean()
        return terms | {"cycle": cycle_loss(b["x"], b["y"], *self.g, self.admit)}

    def judges(self, b):
        real, fake = (
            [self.d[0](b["x"]), self.d[1](b["y"])],
            [self.d[0](b["fake_x"].detach()), self.d[1](b["fake_y"].detach())],
        )
        return {"judge": least_squares_loss(real, 1) + least_squares_loss(fake, 0)}

    def phases(self):
        pairs = {"g": (self.g, self.generators), "d": (self.d, self.judges)}
        return [Phase(name, list(net.parameters()), terms, 2e-3, (0.5, 0.99)) for name, (net, terms) in pairs.items()]


plots.use_style()
torch.manual_seed(0)
x, truth = surfaces(2000)
outputs, table = {"truth": truth}, {}
for kind in ("none", "penalty", "projection"):
    task = Cycle(kind)
    fit(task, 2 if resolve_preset(None) == "smoke" else 2500, device="cpu", progress=False)
    outputs[kind] = task.admit(task.g[0](x)).detach()
_, axes = plots.panels(4, 2.4, 4)
for axis, (kind, s) in zip(axes, outputs.items(), strict=True):
    r = s[:, 1:].norm(dim=1)
    axis.scatter(s[:, 0], r, s=1)
    axis.axline((0, 0), slope=RHO, color="black")
    axis.set(title=kind, xlabel="s0", ylabel="r", xlim=(0, 2), ylim=(0, 1))
    table[kind] = [(r > RHO * s[:, 0] + 1e-5).float().mean().item(), (s - truth).norm(dim=1).mean().item()]
pd.DataFrame(table, ["share outside the cone", "distance from the pixel's own truth"]).T.round(3)

# %% [markdown]
# Why does a penalty leave some vectors outside, whatever its weight? What does the projection do to the distribution at
# the edge? Does an admissible output have to be the right one for its pixel? Think of `tilt`.

# %% [markdown] nbgrader={"grade": true, "grade_id": "cone_experiment", "locked": false, "points": 4, "schema_version": 3, "solution": true}
# The penalty is quadratic, so its pull vanishes at the edge, and any other term can push a vector a little way out. It
# lowers the share outside, but only the projection makes it 0. The projection piles up on the edge all that lay beyond.
# None of the three need match a pixel's own truth: tilting every output by one angle changes neither the distribution nor
# the round trips, so unpaired data cannot fix the angle.
