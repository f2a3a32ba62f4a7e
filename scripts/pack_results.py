"""A hook of the wheel's build: ship the run records with only what the leaderboard reads.

Their predictions, and the hashes of their images, are four fifths of their size.
"""

import json
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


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
        run.update(predictions=None, input_hashes={})
        for data in run["model"].get("trained_on") or ():
            data.update(images=[], specimens=[])
    return record
