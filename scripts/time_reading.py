"""Times reading COCO truth and results against hotcoco, and the other formats against COCO.

Run: python scripts/time_reading.py    (CPU seconds, the best of a few rounds)
"""

import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import hotcoco
import numpy as np

from sclerobench.benchmarks.curation import convert
from sclerobench.datasets.adapters.sscd import HEADER, detection_rows
from sclerobench.datasets.reader import read_annotations, read_dataset
from sclerobench.datasets.table_writer import write_table

RINGS = 80


def write_simulated(folder, images):
    random = np.random.default_rng()
    left = (np.arange(images * RINGS) % RINGS * 20 + random.uniform(0, 5, images * RINGS)).round(2)
    marks = [
        {"image_id": row // RINGS + 1, "category_id": 1, "bbox": [x, 1.0, 12.0, 28.0]}
        for row, x in enumerate(left.tolist())
    ]
    truth = {
        "images": [
            {"id": n, "file_name": f"s{n}_0.jpg", "width": 1620, "height": 30}
            for n in range(1, images + 1)
        ],
        "categories": [{"id": 1, "name": "circulus"}],
        "annotations": [m | {"id": n, "area": 336.0, "iscrowd": 0} for n, m in enumerate(marks, 1)],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(
        json.dumps([m | {"score": random.random()} for m in marks])
    )


def best_time(job, rounds):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            job()
        times.append(time.process_time() - start)
    return min(times)


def report(folder, images):
    write_simulated(folder, images)
    truth, results = folder / "truth.json", folder / "results.json"
    ours = best_time(lambda: read_annotations(results, like=read_dataset(truth).truth), 5)
    peer = best_time(lambda: hotcoco.COCO(str(truth)).load_res(str(results)), 5)
    print(f"{images * RINGS:,} boxes, truth and results: {ours:.3f} s, hotcoco {peer:.3f} s")
    write_table(folder / "table.csv", HEADER, detection_rows(read_dataset(truth).truth))
    for to in ("voc", "yolo") if images < 1000 else ():
        convert(truth, folder / to, to=to, labels_only=True)
    for path in (folder / name for name in ("truth.json", "table.csv", "voc", "yolo")):
        if path.exists():
            print(f"  {path.name}: {best_time(lambda path=path: read_dataset(path), 2):.3f} s")


if __name__ == "__main__":
    for count in (800, 8000):
        with tempfile.TemporaryDirectory() as name:
            report(Path(name), count)
