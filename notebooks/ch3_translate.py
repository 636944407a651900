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
# # Translating a labelled data set
#
# The thesis made Polar-KITTI and Polar-BDD100K by passing every photograph through its generator and keeping the
# labels ({cite:t}`ruffino`, section 3.4.2). This notebook does that for any KITTI, BDD100K, COCO or YOLO folder, with a
# model that [`ch3_cyclegan`](ch3_cyclegan.ipynb) saved:
#
# ```bash
# papermill notebooks/ch3_translate.ipynb report.ipynb -p model model.safetensors -p source kitti -p target polar-kitti
# ```
#
# The executed notebook is the report. With no parameters it translates a small **synthetic** data set, with the
# model of rendered streets that ships with the book.

# %% tags=["parameters"]
model = None  # a model file, or streets for the book's model of rendered scenes
source = None  # the folder to translate
target = None  # a new folder, or one that the same command began
noise = False  # True draws a random translation of each photograph; False gives the best guess
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import dataclasses
from pathlib import Path

import pandas as pd
from matplotlib.patches import Rectangle

from gancond import plots
from gancond.data.street_layout import CLASSES
from gancond.data.streets import write_streets
from gancond.io import read_photograph, read_polar
from gancond.io.labels import Labels
from gancond.metrics.polarisation import constraint_scores, structure
from gancond.polarimetry import STREET_MODEL, Translator, translate_dataset
from gancond.polarimetry.figures import show_frames
from gancond.polarimetry.mirroring import Mirror
from gancond.polarimetry.parameters import TranslateParameters
from gancond.runs import Run

p = TranslateParameters.from_notebook(globals())
translator = Translator.load(p.model if isinstance(p.model, Path) else STREET_MODEL, p.device)
run = Run.begin("ch3_translate", p)

source, target = Path(p.source or run.out_dir / "streets"), Path(p.target or run.out_dir / "polar-streets")
if p.source is None:
    write_streets(source, range(3 if p.preset == "smoke" else 60))

# %% [markdown]
# ## The translation
#
# The target mirrors the source. Each photograph becomes a TIFF of shape (H, W, 4), and everything else is copied.
# Where a label file names a photograph, the name's ending changes and no other byte does.
#
# A damaged file does not stop the others. The cell fails once they are done, and names it. After that, or after an
# interruption, the same command does only what is missing.

# %%
report = translate_dataset(translator, source, target, p.seed if p.noise else None)
print(f"{report.translated} translated, {report.kept} kept from before, {report.copied} other files copied")

# %% [markdown]
# ## What was written
#
# We read a sample back from the disk, and draw the cars and people of the *copied* labels on it.

# %% mystnb={"image": {"alt": "Three photographs and their translations, with the labelled boxes on the intensity."}}
files = Mirror(source)
names = files.photographs[:: 1 + len(files.photographs) // 20]
paths = [target / files.translated(name) for name in names]
photographs, frames = [read_photograph(source / name) for name in names], [read_polar(path) for path in paths]

figure = show_frames({f"image {k + 1}": frame for k, frame in enumerate(frames[:3])}, photographs)
try:
    labels = Labels(target, CLASSES)
    for axis, path, frame in zip(figure.axes[1::4], paths, frames[:3], strict=False):
        scale = axis.images[0].get_size()[1] / frame.shape[1]
        for box in scale * labels.boxes(path, frame.shape[:2])[0]:
            axis.add_patch(Rectangle(box[:2] - 0.5, *(box[2:] - box[:2]), fill=False, color=plots.ORANGE))
except ValueError as error:
    print(f"The labels were copied, but cannot be drawn: {error}")

# %%
upright = [pair for pair in zip(frames, photographs, strict=True) if pair[0].shape[:2] == pair[1].shape[:2]]
scores = constraint_scores(frames) | ({"structure": structure(*zip(*upright, strict=True))} if upright else {})
pd.DataFrame({f"{len(frames)} files": scores}).round(3)

# %% tags=["hide-input"]
if translator.settings.admissible:
    assert scores["uncalibrated"] == scores["outside_cone"] == scores["dark"] == 0, scores
run.finish(scores | dataclasses.asdict(report))

# %% [markdown]
# [`ch3_cyclegan`](ch3_cyclegan.ipynb) defines the scores. The [manual](../book/frames.md) lists the formats and
# limits, and [the measurements page](../book/measurements.md) has the speed.
