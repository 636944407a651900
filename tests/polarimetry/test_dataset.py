import json

import numpy as np
import pytest
from PIL import Image

from gancond.io import read_polar
from gancond.io.labels import Labels
from gancond.polarimetry import STREET_MODEL, TranslationError, Translator, translate_dataset

KITTI = (
    b"DontCare -1 -1 -10 1 1 5 5 -1 -1 -1 -1000 -1000 -1000 -10\r\n"
    b"Pedestrian 0.00 0 -0.2 10.00 4.00 20.00 12.00 1.8 0.4 1.2 1.8 1.4 8.4 0.01 0.9\r\n"
    b"DontCare -1 -1 -10 2 2 6 6 -1 -1 -1 -1000 -1000 -1000 -10\r\n"
)
COCO = {
    "info": {"name": "a set"},
    "images": [{"id": 7, "file_name": "train/rue é.JPG", "height": 24, "width": 40, "extra": 1.10}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [10, 4, 10, 8]}],
    "categories": [{"id": 3, "name": "person"}],
}
BDD = [
    {"name": "missing.jpg", "labels": None},
    {"name": "unlabelled.jpg"},
    {
        "name": "rue é.JPG",
        "labels": [
            {"category": "car", "poly2d": []},
            {"category": "car", "box2d": {"x1": 3, "x2": 3, "y1": 0, "y2": 9}},
            {"category": "pedestrian", "box2d": {"x1": 10, "x2": 20, "y1": 4, "y2": 12}},
        ],
    },
]


@pytest.fixture(scope="module")
def model():
    return Translator.load(STREET_MODEL)


def make(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            pixels = np.zeros((24, 40, 3), np.uint8)
            pixels[4:12, 10:20] = content
            Image.fromarray(pixels).save(path)
        else:
            path.write_bytes(content)
    return folder


@pytest.mark.parametrize(
    "labels",
    [
        {"label_2/train/rue é.txt": KITTI, "label_2/train/empty.txt": b""},
        {
            "labels/train/rue é.txt": b"0 0.375 0.333333 0.25 0.333333\n",
            "train.txt": "./images/train/rue é.JPG\r\n".encode(),
        },
        {"labels/train/rue é.txt": b"1 0.375 0.333333 0.25 0.333333\n", "data.yaml": b"names: [bus, person]"},
        {"annotations/a.json": json.dumps(COCO, indent=3).encode()},
        {"a.json": json.dumps(COCO).replace("/", "\\/").encode()},
        {"labels/a.json": json.dumps(BDD, ensure_ascii=False).encode("utf-8-sig")},
    ],
    ids=["kitti", "yolo", "yolo with names", "coco", "coco with escaped slashes", "bdd100k"],
)
def test_labels_still_work_and_only_names_change(tmp_path, model, labels):
    source = make(tmp_path / "in", {"images/train/rue é.JPG": 200, ".DS_Store": b"x", "masks/m.png": 1} | labels)
    report = translate_dataset(model, source, tmp_path / "out")
    assert (report.translated, report.copied) == (1, len(labels) + 1)
    for name in [*labels, "masks/m.png"]:
        assert (tmp_path / "out" / name).read_bytes() == (source / name).read_bytes().replace(b".JPG", b".tif")
    path = tmp_path / "out/images/train/rue é.tif"
    boxes, classes = Labels(tmp_path / "out", ("car", "person")).boxes(path, read_polar(path).shape[:2])
    np.testing.assert_allclose(boxes, [[10, 4, 20, 12]], atol=1e-3)
    assert classes.tolist() == [1]


def test_a_bad_image_is_reported_and_mending_it_resumes(tmp_path, model):
    source = make(tmp_path / "in", {f"{k}.png": 200 for k in range(12)})
    (source / "3.png").write_bytes((source / "3.png").read_bytes()[:60])
    with pytest.raises(TranslationError, match="3.png is damaged") as caught:
        translate_dataset(model, source, tmp_path / "out")
    assert caught.value.report.translated == 11 and not (tmp_path / "out/3.tif").exists()
    make(source, {"3.png": 100, "4.png": 100})
    make(tmp_path / "out", {".partial-1-5.tif": b"half"})
    report = translate_dataset(model, source, tmp_path / "out")
    assert (report.translated, report.kept) == (2, 10) and len(list((tmp_path / "out").glob("*.tif"))) == 12


def test_two_photographs_with_one_stem_both_survive(tmp_path, model):
    source = make(tmp_path / "in", {"a.jpg": 100, "a.png": 250, "a.jpg.png": 1, "a.txt": KITTI})
    translate_dataset(model, source, tmp_path / "out")
    assert len(list(tmp_path.glob("out/*.tif"))) == 3
    assert read_polar(tmp_path / "out/a.jpg.tif").max() < read_polar(tmp_path / "out/a.png.tif").max()
    assert (tmp_path / "out/a.jpg.txt").read_bytes() == (tmp_path / "out/a.png.txt").read_bytes() == KITTI


def test_nothing_is_overwritten_or_mixed(tmp_path, model):
    source, other = (make(tmp_path / name, {"a.png": 100}) for name in ("in", "other"))
    translate_dataset(model, source, tmp_path / "out")
    for arguments, message in [
        ((source, tmp_path / "out", 5), "another seed"),
        ((other, tmp_path / "out"), "another source"),
        ((source, other), "already holds other files"),
        ((source, source / "polar"), "inside one another"),
    ]:
        with pytest.raises(ValueError, match=message):
            translate_dataset(model, *arguments)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_cover_their_objects_in_a_photograph_stored_sideways(tmp_path, model, orientation):
    source = make(tmp_path / "in", {"rue é.png": 200})
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.open(source / "rue é.png").copy().save(source / "rue é.png", exif=exif)
    translate_dataset(model, source, tmp_path / "upright")
    lit = np.argwhere(read_polar(tmp_path / "upright/rue é.tif").sum(-1) > 50)
    make(source, {"a.json": json.dumps(COCO).replace("JPG", "png").encode()})
    boxes, _ = Labels(source, ["person"]).boxes(source / "rue é.png", (40, 24))
    assert boxes.tolist() == [[*lit.min(0)[::-1], *lit.max(0)[::-1] + 1]]
    translate_dataset(model, source, tmp_path / "stored")
    lit = np.argwhere(read_polar(tmp_path / "stored/rue é.tif").sum(-1) > 50)
    assert (lit.min(0).tolist(), lit.max(0).tolist()) == ([4, 10], [11, 19])


def test_splits_that_share_a_name_keep_their_own_boxes(tmp_path):
    make(tmp_path, {f"{split}/1.png": 1 for split in ("train", "val", "test")} | {"label/1.txt": b""})
    make(tmp_path, {"boxes_train.json": coco_listing({"1.png": 1}), "boxes_val.json": coco_listing({"1.png": 2})})
    labels = Labels(tmp_path, ["person"])
    lefts = [labels.boxes(tmp_path / split / "1.png", (24, 40))[0][:, 0].tolist() for split in ("train", "val", "test")]
    assert lefts == [[1], [2], []]
    with pytest.raises(ValueError, match="share a name"):
        Labels(make(tmp_path, {"a.json": coco_listing({"1.png": 3})}), ["person"]).boxes(
            tmp_path / "val/1.png", (24, 40)
        )


def test_real_yolo_labels_survive(tmp_path, model, real_data):
    source = real_data / "road/coco_yolo"
    assert translate_dataset(model, source, tmp_path).translated == 44
    labels = list(source.glob("labels/*/*.txt"))
    assert labels and all((tmp_path / path.relative_to(source)).read_bytes() == path.read_bytes() for path in labels)


def coco_listing(lefts):
    images = [{"id": k, "file_name": name} for k, name in enumerate(lefts)]
    notes = [{"image_id": k, "category_id": 3, "bbox": [x, 0, 5, 5]} for k, x in enumerate(lefts.values()) if x]
    return json.dumps(COCO | {"images": images, "annotations": notes}).encode()


@pytest.mark.parametrize("folders", [("0000", "0001"), ("seq1", "seq10"), ("train", "val")])
def test_a_listed_path_picks_among_namesakes(tmp_path, folders):
    lefts = {f"{folder}/000001.png": left for left, folder in enumerate(folders, 1)}
    make(tmp_path, dict.fromkeys(lefts, 1) | {"trainval.json": coco_listing(lefts), "other.yaml": b"[1, 2]"})
    labels = Labels(tmp_path, ["person"])
    assert {name: labels.boxes(tmp_path / name, (24, 40))[0][0, 0] for name in lefts} == lefts


@pytest.mark.parametrize("left", [2, None])
def test_an_absent_split_lends_no_boxes(tmp_path, left):
    listings = {"boxes_train.json": coco_listing({"1.png": 1}), "boxes_val.json": coco_listing({"1.png": left})}
    labels = Labels(make(tmp_path, {"val/1.png": 1} | listings), ["person"])
    assert labels.boxes(tmp_path / "val/1.png", (24, 40))[0][:, 0].tolist() == ([left] if left else [])


def test_kitti_labels_without_scores_or_objects(tmp_path):
    car = b"Car 0.00 0 -0.2 10.00 4.00 20.00 12.00 1.8 0.4 1.2 1.8 1.4 8.4 0.01\n"
    make(tmp_path, {"image_2/a.png": 1, "image_2/b.png": 1, "label_2/a.txt": car, "label_2/b.txt": b""})
    boxes = [Labels(tmp_path, ["car"]).boxes(tmp_path / f"image_2/{stem}.png", (24, 40))[0].tolist() for stem in "ab"]
    assert boxes == [[[10, 4, 20, 12]], []]
