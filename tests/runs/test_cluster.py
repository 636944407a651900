import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client
from PIL import Image

from gancond.io import read_polar
from gancond.polarimetry import STREET_MODEL, Translator, translate_dataset
from gancond.runs.cluster import cluster_executor
from gancond.runs.sweeps import grid, sweep


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback. No nanny brings a killed worker back."""
    file = tmp_path / "scheduler.json"

    def start(*words):
        common = [
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            file,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen([sys.executable, "-m", "dask", *words, *common], stderr=subprocess.DEVNULL)

    worker = ("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
    processes = [start("scheduler", "--port", "0"), start(*worker), start(*worker)]
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, 120)
        with cluster_executor(address) as executor:
            yield executor, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_sweep_outlives_a_worker(cluster, tmp_path):
    executor, workers = cluster
    victim = workers[0].pid

    def job(folder, seed):
        (folder / str(os.getpid())).touch()
        if os.getpid() == victim:
            os.kill(victim, 9)
        time.sleep(0.3)
        return {"value": np.random.default_rng(seed).random()}

    remote = sweep(job, grid(seed=range(6)), tmp_path / "remote", executor)
    assert workers[0].wait(10) == -9 and list(tmp_path.glob(f"remote/*/{victim}"))
    local = sweep(job, grid(seed=range(6)), tmp_path / "local", ThreadPoolExecutor(3))
    assert remote.values.tolist() == local.values.tolist()


def test_a_translation_outlives_a_worker(cluster, tmp_path, monkeypatch):
    executor, workers = cluster
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "source").mkdir()
    for index, image in enumerate(np.random.default_rng(0).integers(0, 256, (128, 64, 96, 3), np.uint8)):
        Image.fromarray(image).save(source / f"{index}.png")
    model = Translator.load(STREET_MODEL)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(translate_dataset, model, "source", "remote", executor=executor)
        wait_for(lambda: len(list(tmp_path.glob("remote/[0-9]*.tif"))) >= 40)
        workers[0].kill()
        assert not running.done()
        report = running.result(120)
    assert report.translated + report.kept == 128
    translate_dataset(model, "source", "local")
    assert len(list(tmp_path.glob("remote/*"))) == len(list(tmp_path.glob("local/*"))) == 129
    for path in tmp_path.glob("local/*.tif"):
        assert (read_polar(path) == read_polar(tmp_path / "remote" / path.name)).all()
