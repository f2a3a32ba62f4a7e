"""Count how often a classifier passes its training check on classes that mean nothing.

    python scripts/check_shuffled_labels.py

It gives simulated eggs random classes, and trains `linear` on each draw.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from perf.inputs import write_eggs

from sclerobench import api
from sclerobench.zoo.checkpoints import read_info

SIZES, DRAWS, FIRST_SEED = (40, 160), 150, 500_000

with tempfile.TemporaryDirectory() as scratch:
    write_eggs(Path(scratch), max(SIZES), FIRST_SEED)
    eggs, rng = sorted(map(str, Path(scratch, "images").glob("*/*"))), np.random.default_rng(0)
    for size in SIZES:
        outcomes = Counter()
        for _ in range(DRAWS):
            classes = rng.permutation(["normal", "abnormal"] * (size // 2))
            labels = pd.DataFrame({"image": rng.permutation(eggs)[:size], "label": classes})
            with tempfile.TemporaryDirectory() as out:
                os.environ["SCLEROBENCH_CACHE"] = f"{out}/cache"
                model = api.train(
                    "egg-hatch", "linear", data=labels, specimen="image", out=out, keep_failed=True
                )
                outcomes[read_info(model).check.outcome] += 1
        print(f"{size} eggs: {dict(outcomes)}", flush=True)
