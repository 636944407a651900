import json
import re

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import maximum_filter

from gancond.data.animals.body import KEYPOINTS, PARTS
from gancond.keypoints import HeatmapNet, HeatmapTask, read_animals, render
from gancond.keypoints.augmentation import Warp
from gancond.keypoints.network import bumps, peaks
from gancond.keypoints.redressing import redress
from gancond.keypoints.self_training import flows, follow, pseudo_label
from gancond.metrics.poses import pck
from gancond.training import fit


@pytest.fixture(scope="module")
def horses():
    return render("plain", 24)


def test_keypoints_lie_on_their_parts_in_a_crop_of_the_stated_size(horses):
    np.testing.assert_allclose(np.ptp(horses.keypoints[..., :2], axis=1).max(1), 96 / 1.5, rtol=1e-4)
    x, y = horses.keypoints[..., :2].astype(int).transpose(2, 0, 1)
    visible = horses.keypoints[..., 2] == 2
    for name, part in {"nose": "head", "left_back_paw": "legs", "right_front_knee": "legs"}.items():
        k = KEYPOINTS.index(name)
        # The nose is the very tip of the head, so the centre of its pixel may miss.
        near = maximum_filter(horses.parts == PARTS.index(part), (1, 3, 3))
        assert near[np.arange(24), y[:, k], x[:, k]][visible[:, k]].all()


def test_an_animal_that_faces_right_shows_its_right_side(horses):
    nose, tail, left, right = (
        horses.keypoints[:, KEYPOINTS.index(name)]
        for name in ("nose", "tail_base", "left_back_elbow", "right_back_elbow")
    )
    faces_right = nose[:, 0] > tail[:, 0]
    nearer = np.where(faces_right, 1, -1) * (right[:, 2] - left[:, 2])
    assert (nearer >= 0).all() and (nearer > 0).any()


def test_splits_share_no_animal():
    assert not (render("field", 1, "test").keypoints == render("field", 1, "unlabelled").keypoints).all()


def test_a_warp_moves_maps_and_keypoints_alike_and_can_be_undone(horses):
    points, warp = torch.tensor(horses.keypoints), Warp.random(24, torch.Generator().manual_seed(0), 0.5)
    maps, moved = bumps(points[..., :2], (24, 24), 3), warp.keypoints(points, 96)
    assert (peaks(warp.heatmaps(maps)) - moved)[..., :2].abs().max() < 1
    assert torch.allclose(warp.inverse().keypoints(moved, 96), points, atol=1e-3)
    mirror = Warp(torch.diag(torch.tensor([-1.0, 1, 1])).expand(24, 3, 3)).keypoints(points, 96)
    assert torch.allclose(mirror[:, KEYPOINTS.index("left_eye"), 0], 96 - points[:, KEYPOINTS.index("right_eye"), 0])


def test_a_lost_keypoint_follows_the_flow_but_not_into_the_next_clip():
    image = render("randomised", 1).images[0]
    clip = np.stack([image, np.roll(image, (1, 2), (0, 1)), image])
    found = np.array([[[48, 40, 1.0], [30, 30, 0.5]], [[5, 5, 0.2], [7, 7, 0.5]], [[9, 9, 0.1], [9, 9, 0.1]]])
    followed = follow(found, 2, flows(clip))
    np.testing.assert_allclose(followed[1], [[50, 41, 0.9], [7, 7, 0.5]], atol=0.3)
    assert (followed[2] == found[2]).all()


def test_the_network_learns_and_labels_the_share_that_it_is_asked_for(horses, tmp_path):
    torch.manual_seed(0)
    fit(HeatmapTask(network := HeatmapNet(12), [horses], augment=False, batch=8), 150, progress=False)
    network.save(tmp_path / "net.safetensors")
    found, _ = HeatmapNet.load(tmp_path / "net.safetensors").predict(horses.images)
    assert np.nanmean(pck(found, horses.keypoints, 96)) > 70
    labelled = pseudo_label(network, horses.images, 0.25, views=1)
    assert (labelled.keypoints[..., 2].sum(0) == 6).all()
    assert np.nanmean(pck(labelled.keypoints, horses.keypoints, 96)) > 70


def test_redressing_changes_the_look_and_not_the_labels(horses):
    dressed = redress(horses, render("field", 3))
    assert 0.5 < (dressed.images != horses.images).any((1, 2, 3)).mean() < 1
    assert (dressed.keypoints == horses.keypoints).all() and (dressed.parts == horses.parts).all()


@pytest.fixture
def coco(tmp_path):
    pixels = np.zeros((300, 500, 3), np.uint8)
    pixels[15:25, 395:405] = 255
    Image.fromarray(pixels).save(tmp_path / "dog.png")
    content = {
        "images": [{"id": 7, "file_name": "dog.png", "width": 500, "height": 300}],
        "categories": [{"id": 1, "keypoints": ["Nose", "L_F_Paw", "antler", "root_of_tail"]}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "keypoints": [400, 20, 2, 300, 250, 1, 100, 100, 2, 0, 0, 0]},
            {"image_id": 7, "category_id": 1, "keypoints": [0] * 12},
        ],
    }

    def write(old="", new=""):
        (tmp_path / "set.json").write_text(json.dumps(content).replace(old, new), "utf-8-sig")
        return tmp_path / "set.json"

    return write


def test_coco_keypoints_stay_on_their_pixels(coco):
    animals = read_animals(coco())
    (points,) = animals.keypoints
    assert {KEYPOINTS[k]: flag for k, flag in enumerate(points[:, 2]) if flag} == {"nose": 2, "left_front_paw": 1}
    light = animals.images[0, ..., 0].astype(float)
    centre = [(light * (grid + 0.5)).sum() / light.sum() for grid in np.indices(light.shape)[::-1]]
    np.testing.assert_allclose(centre, points[KEYPOINTS.index("nose"), :2], atol=0.3)
    assert centre[0] == pytest.approx(80, abs=0.3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dog.png", "cat.png", "lists cat.png"),
        ("500", "250", "resized"),
        ("400, ", "", "damaged"),
        ("400", "NaN", "finite"),
        ("20, 2", "20, 1", "2 visible"),
    ],
)
def test_a_broken_coco_file_names_its_fault(coco, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_animals(coco(old, new))


@pytest.mark.parametrize(
    ("name", "foreign"),
    [("ap10k", "neck"), ("animalpose", ".*EarBase|Throat"), ("horse10", "(?!Nose|Wither).*")],
)
def test_real_sets_keep_every_keypoint_that_the_book_has_a_name_for(real_data, name, foreign):
    path = real_data / f"animals/mmpose/{name}/test_{name}.json"
    raw = json.loads(path.read_text())
    shared = [not re.fullmatch(foreign, joint) for joint in raw["categories"][0]["keypoints"]]
    expected = [np.count_nonzero(np.array(note["keypoints"][2::3])[shared]) for note in raw["annotations"]]
    assert np.count_nonzero(read_animals(path).keypoints[..., 2], axis=1).tolist() == expected
