"""Check that the eggs which `bench measure eggs` leaves to the model keep to `--error-rate`.

    python scripts/check_error_rate.py

It trains on 500 simulated eggs, and then measures 500 others whose fates are known.
"""

import tempfile
from pathlib import Path

from perf.inputs import write_eggs

from sclerobench import api

EGGS, FIRST_SEED, ERROR_RATE = 500, 500_000, 0.1

with tempfile.TemporaryDirectory() as scratch:
    labelled, new, out = (Path(scratch, name) for name in ("labelled", "new", "out"))
    write_eggs(labelled, EGGS, FIRST_SEED)
    write_eggs(new, EGGS, FIRST_SEED + EGGS)
    model = api.train("egg-hatch", data=labelled / "images", specimen="image", out=scratch)
    rows = api.measure_eggs(new / "images", out, model=model, error_rate=ERROR_RATE)
    wrong = [Path(x["image"]).parent.name != x["prediction"] for x in rows if x["status"] == "ok"]
print(f"Left to the model: {len(wrong)} of {EGGS}, of which {sum(wrong)} were wrong.")
