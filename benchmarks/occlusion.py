"""Measure chapter 5's tables on Imagenette, and write them where the notebooks read them."""

import argparse
import os
from pathlib import Path

import pandas as pd

from gancond import compositional
from gancond.compositional import study as s
from gancond.compositional.backbone import DEFAULT_BACKBONE
from gancond.compositional.experiments import attack_study, occlusion_study

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=["occlusion", "attacks"])
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    args = parser.parse_args()
    data = Path(os.environ["GANCOND_DATA"], "classification/imagenette")
    folders = {"train_dir": data / "train", "test_dir": data / "val"}
    study = s.Study("imagenette", folders | {"backbone": args.backbone, "preset": "laptop", "seed": 0})
    models = {name: study.model(name) for name in (s.HEAD, s.AUGMENTED, s.LECTURE, s.SECOND_LOOK)}
    for name in args.tables:
        if name == "occlusion":
            table = occlusion_study(models, study.test).drop(columns="roc")
        else:
            attacked = {name: models[name] for name in (s.HEAD, s.SECOND_LOOK)}
            table = attack_study(attacked, study.train, study.test, count=30, budget=100)[0]
        path = Path(compositional.__file__).with_name(f"imagenette_{name}.csv")
        others = [pd.read_csv(path).query("backbone != @args.backbone")] if path.exists() else []
        pd.concat([*others, table.assign(backbone=args.backbone)]).to_csv(path, index=False, float_format="%.4g")
