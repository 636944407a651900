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
# # Patch attacks and an adversarial examiner
#
# A test set measures the average case. The lecture of {cite:t}`yuille` argues that images are too varied for any finite
# set to stand for them, and that a model should also face an examiner who looks for its weak points. Here two such
# opponents meet the ordinary head and [the Compositional Net](ch5_compositional.ipynb). They see only the scores, and
# have the same number of queries against each. The default pictures are **synthetic**.
#
# The net is the one with a second look, whose finder has trained on pasted pictures; the head has seen no occluder. The
# lecture's own net is not attacked, so this does not test the lecture's claim for it.

# %% tags=["parameters"]
train_dir = None  # a folder with a subfolder of pictures for each class; None renders five species
test_dir = None  # another, for the test; None holds out a fifth
backbone = "resnet18.a1_in1k"  # one of timm's VGGs or ResNets, such as vgg16.tv_in1k
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from PIL import Image

from gancond import plots
from gancond.compositional.attacks import random_search
from gancond.compositional.experiments import attack_study, recorded
from gancond.compositional.figures import verdict_grid
from gancond.compositional.judging import judge_all
from gancond.compositional.occluders import TEST_OCCLUDERS, blobs, cover
from gancond.compositional.pictures import portrait
from gancond.compositional.study import HEAD, SECOND_LOOK, Study

study = Study("ch5_attacks", globals())
p, train, test = study.parameters, study.train, study.test
count, budget, questions = {"smoke": (2, 2, 2), "laptop": (10, 60, 30), "thesis": (200, 10_000, 1000)}[p.preset]
models = {name: study.model(name) for name in (HEAD, SECOND_LOOK)}

# %% [markdown]
# ## Patches
#
# Each attack is a random search. As in the lecture it is *targeted*: it is told one wrong class $y$ to bring about. It
# proposes a change, and keeps it if that class's margin rises:
#
# $$
# \operatorname{margin}(I, y) = s_y(I) - \max_{y' \ne y} s_{y'}(I) .
# $$ (attack-margin)
#
# - **Squares** paints one patch, a fifth of the image, with squares of pure colour, in the manner of Sparse-RS
#   {cite:p}`croce2022`.
# - **Textures** places four patches of that area in all, cut from pictures of the class $y$. It follows PatchAttack
#   {cite:p}`yang2020`, with random search in place of a learned policy.
# - **Squares, any mistake** is untargeted. It has half the area, and only lowers the true class's margin.
#
# Each model is attacked directly, so a patch that slips past the finder is rewarded.

# %% mystnb={"image": {"alt": "The worst patches found for each model, with its answer and its occlusion map."}}
attacks, outcomes = attack_study(models, train, test, count, budget, p.seed)
rows = {
    f"{attack},\n{name}": (found.images[:7], judge_all(models, found.images[:7])[name])
    for (attack, name), found in list(outcomes.items())[:4]
}
verdict_grid(rows, test.classes)
attacks.set_index(["attack", "model"]).round(2)

# %% [markdown]
# At this small budget the squares fool neither model. The textures fool the ordinary head, whose average cannot
# ignore a patch of tiger. The Compositional Net marks the squares cleanly, and the textures only in part: `auc` is
# how well its map finds the final patches.
#
# The same attacks on Imagenette's photographs, as [recorded](../book/measurements.md):

# %%
recorded("attacks").set_index(["backbone", "attack", "model"]).round(2)

# %% [markdown]
# Textures succeed against the ordinary head on 20 of 30 photographs, and against the Compositional Net on 4. The
# squares succeed once or twice against each, which says nothing about either. Sparse-RS is meant for thousands of
# queries, and `thesis` gives it 10,000.
#
# ## An examiner
#
# The examiner may not paint what it likes. It chooses among ordinary situations: where the camera stands, which of the
# four test occluders appears, and where. The occluder always hides 70 % of the object. A photograph has only one
# viewpoint, so for a folder the examiner tilts the camera, by up to 20 degrees.


# %%
class Situations:
    """A state is five numbers from 0 to 1: the camera's two angles, the occluder's kind, and its place."""

    def __init__(self, cases):
        self.cases = cases

    def start(self, k, rng):
        return rng.random(5)

    def change(self, k, state, progress, rng):
        return (state + rng.normal(0, 0.3 * (1 - progress), 5) * (rng.random(5) < 0.5)) % 1

    def draw(self, k, state):
        image, side = self.cases.images[k], self.cases.images.shape[1]
        if p.train_dir is None:
            image, region = portrait(self.cases.labels[k], 2 * np.pi * state[0], 0.3 * state[1], side, [k])
        else:
            image, region = np.array(Image.fromarray(image).rotate(40 * state[0] - 20)), np.ones((side, side), bool)
        rng, paint = np.random.default_rng(k), list(TEST_OCCLUDERS.values())[int(4 * state[2])]
        numbers = blobs(region, 0.7, side * state[None, 3:], rng)
        return cover(image, numbers, paint, rng), numbers > 0


cases = test[np.random.default_rng(p.seed).permutation(len(test.labels))[:count]]
space, rng = Situations(cases), np.random.default_rng(p.seed)
picks = np.arange(2 * questions + len(cases.labels)) % len(cases.labels)
average = judge_all(models, np.stack([space.draw(k, space.start(k, rng))[0] for k in picks]))
worst = {name: random_search(model, space, cases.labels, questions, False, p.seed) for name, model in models.items()}
examined = pd.DataFrame(
    {
        "average case": {name: (verdict.labels == cases.labels[picks]).mean() for name, verdict in average.items()},
        "worst case": {name: np.isinf(found.queries).mean() for name, found in worst.items()},
    }
)
examined.round(2)

# %% mystnb={"image": {"alt": "Accuracy falls with each of the examiner's questions, and the situations it found."}}
_, (axis,) = plots.panels(1, 2.6)
asked = np.arange(1, questions + 1)
for name, found in worst.items():
    axis.step(asked, (found.queries > asked[:, None]).mean(1), where="post", label=name)
axis.set(xlabel="questions for each animal", ylabel="never wrong so far", ylim=(-0.02, 1.02))
axis.legend()
rows = {name: (found.images[:7], judge_all(models, found.images[:7])[name]) for name, found in worst.items()}
_ = verdict_grid(rows, test.classes)

# %% [markdown]
# On average the ordinary head looks good, at 0.91. Thirty questions find a situation that fools it for six of the ten
# animals. The Compositional Net's average is perfect, and the examiner still finds two failures that the average
# missed.

# %% tags=["hide-input"]
success = attacks.query("attack in ['squares', 'textures']").groupby("model")[f"success in {budget}"].mean()
assert success.between(0, 1).all() and examined.stack().between(0, 1).all()
if p.train_dir is None:
    study.run.check(
        lambda: {
            "targeted patches succeed at most half as often": success[SECOND_LOOK] <= success[HEAD] / 2,
            "they fool the ordinary head": success[HEAD] > 0,
            "the worst case is below the average": examined["worst case"][HEAD] < examined["average case"][HEAD],
        }
    )
study.run.finish({"attacks": attacks.to_dict("records"), "examiner": examined.to_dict("index")})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: attack-chance
# A model is right in 95 % of random situations, independently. How often does it survive 30 random questions?
# ```
#
# ```{solution} attack-chance
# :class: dropdown
# $0.95^{30} = 0.21$. An examiner needs no skill to turn a good average into a bad worst case. Skill makes it quicker.
# Real errors are not independent, though: an animal that is easy in every situation survives any examiner.
# ```
#
# ```{exercise}
# :label: attack-gradients
# Do these results show that the Compositional Net is safe from patches?
# ```
#
# ```{solution} attack-gradients
# :class: dropdown
# No. They bound two searches at one small budget. An attacker with gradients, or with thousands of queries, could look
# for a patch that the finder takes for part of the scene. A failed attack is only ever an upper bound on robustness.
# ```
