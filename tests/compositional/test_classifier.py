import numpy as np
import pytest
from PIL import Image

from gancond.compositional import CompositionalClassifier
from gancond.compositional.attacks import SquaresPatch, TexturePatches, random_search
from gancond.compositional.backbone import Backbone
from gancond.compositional.classifier import Settings
from gancond.compositional.experiments import localisation
from gancond.compositional.features import TrainingFeatures
from gancond.compositional.judging import Verdict, judge_all
from gancond.compositional.occluders import LEVELS, TEST_OCCLUDERS, occlude
from gancond.compositional.pictures import read_pictures, rendered_animals
from gancond.io.models import read_model, write_model


@pytest.fixture(scope="module")
def animals():
    return rendered_animals(40, 96, "train")


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_hides_its_share_of_the_object_and_nothing_else(animals, level):
    few = animals[:10]
    white, hidden = occlude(few.images, level, TEST_OCCLUDERS["white"], 0, few.regions)
    shares = (hidden & few.regions).sum((1, 2)) / few.regions.sum((1, 2))
    assert (shares > LEVELS[level][0] - 0.01).all() and (shares < LEVELS[level][1] + 0.01).all()
    assert (white[hidden] == 255).all() and (white[~hidden] == few.images[~hidden]).all()
    assert (occlude(few.images, level, TEST_OCCLUDERS["object"], 0, few.regions)[1] == hidden).all()


def test_it_learns_to_classify_and_to_find_unseen_occluders(animals):
    settings = Settings(side=96, kernels=64, steps=20, finder_steps=80, least_copies=160)
    model = CompositionalClassifier.from_features(TrainingFeatures(Backbone(), animals, 0, 160), settings)
    test = rendered_animals(15, 96, "test")
    covered, hidden = occlude(test.images, "L2", TEST_OCCLUDERS["object"])
    verdict = judge_all({"": model}, covered)[""]
    assert (verdict.labels == test.labels).mean() > 0.6
    assert localisation(verdict.occlusion, hidden)["auc"] > 0.85


@pytest.mark.parametrize("second_look", [True, False])
def test_a_folder_of_photographs_gives_a_model_that_survives_saving(animals, tmp_path, second_look):
    for index, label in enumerate(["mask", "no mask"] * 3):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(animals.images[index][:70]).convert("LP"[index % 2]).save(tmp_path / label / f"{index}.PNG")
    (tmp_path / ".DS_Store").touch()
    model = CompositionalClassifier.fit(tmp_path, second_look=second_look)
    model.save(path := tmp_path / "model.safetensors")
    photographs = [animals.images[0][:37, :53], tmp_path / "mask/0.PNG"]
    for ours, loaded in zip(
        model.predict(photographs), CompositionalClassifier.load(path).predict(photographs), strict=True
    ):
        assert list(ours.probabilities) == ["mask", "no mask"] and ours.probabilities == pytest.approx(
            loaded.probabilities
        )
        np.testing.assert_allclose(ours.occlusion, loaded.occlusion, atol=1e-5)
    assert [p.occlusion.shape for p in model.predict(photographs)] == [(37, 53), (70, 96)]
    with pytest.raises(ValueError, match="list"):
        model.predict(photographs[0])

    description, weights = read_model(path, "CompositionalClassifier")
    write_model(path, "CompositionalClassifier", description | {"backbone": "local-dir:."}, weights)
    with pytest.raises(ValueError, match="VGGs or ResNets"):
        CompositionalClassifier.load(path)


@pytest.mark.parametrize(
    ("files", "message"),
    [(["a.png", "b/b.png"], "has no class"), (["train/a/a.png", "val/a/a.png"], "splits"), (["a/a.png"], "1 classes")],
)
def test_a_folder_without_classes_is_refused(tmp_path, files, message):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        read_pictures(tmp_path, 32)


class Redness:
    """Says class 1 once the image is red enough, and counts its queries."""

    def __init__(self, threshold):
        self.backbone, self.threshold, self.asked = self, threshold, 0

    def looks(self, images):
        return [images]

    def judge(self, images):
        self.asked += len(images)
        red = images[..., 0].mean((1, 2))
        return Verdict(np.stack([0 * red + self.threshold, red], 1), np.zeros((len(red), 1, 1)))


def test_the_search_climbs_stops_on_success_and_keeps_to_its_budget_and_patch():
    black, wanted = np.zeros((3, 40, 40, 3), np.uint8), np.ones(3, int)
    found = random_search(model := Redness(45), SquaresPatch(black), wanted, 300, True)
    assert (found.queries > 1).all() and model.asked == found.queries.sum()
    assert not found.images[~found.masks].any() and found.masks.mean() == pytest.approx(0.2, abs=0.01)
    donors = [np.full((1, 40, 40, 3), 255, np.uint8)] * 3
    failed = random_search(model := Redness(60), TexturePatches(black, donors), 0 * wanted, 20, False)
    assert np.isinf(failed.queries).all() and model.asked == 60
