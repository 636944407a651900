"""Time translate_dataset against a plain float32 ResNet-9, from file to file, for book/tables/translation.csv."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch

from gancond.io import read_photograph
from gancond.io.folders import find_pictures
from gancond.io.polar import write_polar
from gancond.nets.translation import ResNet9
from gancond.polarimetry import Translator, translate_dataset


@torch.inference_mode()
def resnet_seconds(paths: list[Path], folder: Path) -> float:
    network, times = ResNet9(3, 4), []
    for path in paths:
        start = time.perf_counter()
        x = torch.from_numpy(read_photograph(path)).movedim(-1, 0)[None].contiguous() / 127.5 - 1
        write_polar(folder / "resnet.tif", (127.5 * (network(x).tanh() + 1))[0].movedim(0, -1).byte().numpy())
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", type=Path)
    args = parser.parse_args()
    model, rows = Translator.load(args.model, "cpu"), []

    def record(name: str, frames: int, seconds: float) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        rows.append({"translator": name, "frames": frames, "ms a frame": 1000 * seconds, "peak GB so far": peak})

    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in").mkdir()
            for copy in range(copies):
                Path(folder, "in", str(copy)).symlink_to(args.source.resolve())
            report = translate_dataset(model, Path(folder, "in"), Path(folder, "out"), progress=False)
        record("translate_dataset", report.translated, report.seconds / report.translated)
    with tempfile.TemporaryDirectory() as folder:
        record("ResNet-9, its fastest frame", 3, resnet_seconds(find_pictures(args.source)[:3], Path(folder)))
    pd.DataFrame(rows).round({"ms a frame": 1, "peak GB so far": 2}).to_csv("book/tables/translation.csv", index=False)
