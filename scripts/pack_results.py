"""A hook of the wheel's build: ship the run records with only what the leaderboard reads.

Their predictions, the hashes of their images, and the last digits of each detection's score are
nine tenths of their size. The few records of the papers' long schedules stay whole, since `compare`
uses them in place of hours of training.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
from sclerobench.core.arrays import Array
from sclerobench.core.codec import decode, encode

ROOT = Path(__file__).parents[1]


class PackResults(BuildHookInterface):
    def initialize(self, version, build_data):
        self.packed = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        results = Path(self.root, "results")
        for file in results.rglob("*.json"):
            copy = self.packed.name / file.relative_to(results)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(json.dumps(_without_bulk(json.loads(file.read_bytes()))))
        build_data["force_include"][self.packed.name] = "sclerobench/_shipped/results"

    def finalize(self, version, build_data, artifact_path):
        self.packed.cleanup()


def _without_bulk(record):
    for run in record["runs"]:
        if _takes_hours(run):
            continue
        run.update(predictions=None, input_hashes={})
        for data in run["model"].get("trained_on") or ():
            data.update(images=[], specimens=[])
        if run["protocol"] == "voc":
            run["evidence"] |= encode(_coarser_detections(run["evidence"]))
    return record


def _takes_hours(run):
    card = ROOT / "zoo" / run["result"]["benchmark"] / f"{run['model']['name']}.yaml"
    costs = yaml.safe_load(card.read_bytes()).get("costs", {}) if card.exists() else {}
    return run["model"].get("schedule") in costs


def _coarser_detections(evidence):
    """They are in rank order, so metrics need only the side of the threshold that each is on."""
    row, match, error = (decode(evidence[name], Array) for name in ("row", "match", "error"))
    # Only pictures need the rows of a detection and of its truth, and they need predictions too.
    coarser = {
        "row": 0 * row,
        "match": np.minimum(match, 0),
        "error": np.round(error * 2**12) / 2**12,
    }
    if evidence["score"] and (threshold := evidence["threshold"]) is not None:
        score = decode(evidence["score"], Array)
        rounded = np.floor(score * 2**10) / 2**10
        coarser["score"] = np.where(score < threshold, rounded, np.maximum(rounded, threshold))
    return coarser
