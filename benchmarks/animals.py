"""Score the networks of a ``ch5_parts`` run on the real animals under GANCOND_DATA, and print the table."""

import argparse
import csv
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from gancond.keypoints import HeatmapNet, read_animals, render
from gancond.keypoints.domains import SIDE
from gancond.metrics.poses import pck

DATA = Path(os.environ.get("GANCOND_DATA", ""), "animals")


def stanford_extra_as_coco(target: Path) -> Path:
    folder = (DATA / "stanfordextra").absolute()
    with (folder / "keypoint_definitions.csv").open() as file:
        names = [row["(name in animal pose)"] or row["Name"] for row in csv.DictReader(file)]
    dogs = json.loads((folder / "StanfordExtra_sample.json").read_text())
    images = [{"id": k, "file_name": str(folder / "sample_imgs" / dog["img_path"])} for k, dog in enumerate(dogs)]
    joints = [np.nan_to_num(np.array(dog["joints"]) * (1, 1, 2)).ravel().tolist() for dog in dogs]
    notes = [{"image_id": k, "category_id": 1, "keypoints": points} for k, points in enumerate(joints)]
    target.write_text(
        json.dumps({"images": images, "annotations": notes, "categories": [{"id": 1, "keypoints": names}]})
    )
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    paths = sorted(parser.parse_args().out_dir.glob("species/*/*.safetensors"))
    with tempfile.TemporaryDirectory() as scratch:
        sets = {"StanfordExtra": read_animals(stanford_extra_as_coco(Path(scratch, "dogs.json")))}
    for name, stem in {"AP-10K": "ap10k", "Animal-Pose": "animalpose", "Horse-10": "horse10"}.items():
        sets[name] = read_animals(DATA / f"mmpose/{stem}/test_{stem}.json")
    sizes = {name: (len(s.images), (s.keypoints[..., 2] == 2).sum()) for name, s in sets.items()}
    table = pd.DataFrame(sizes, ["animals", "keypoints"]).T.rename_axis("set")
    # The blind guess is the rendered horses' mean pose, facing whichever way suits the set better.
    poses = render("plain", 200).keypoints
    means = [poses[(poses[:, 2, 0] > SIDE / 2) == right].mean(0) for right in (False, True)]
    table["mean pose"] = [max(np.nanmean(pck(m, s.keypoints, SIDE)) for m in means) for s in sets.values()]
    for path in paths:
        network, species = HeatmapNet.load(path), json.loads((path.parent / "result.json").read_text())["species"]
        scores = [np.nanmean(pck(network.predict(s.images)[0], s.keypoints, SIDE)) for s in sets.values()]
        table[f"{species}, {path.stem}"] = scores
    print(table.round(1).to_csv(), end="")
