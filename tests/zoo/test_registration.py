"""A config may name our pipeline steps without importing them, as the papers' configs do."""

import subprocess
import sys


def test_building_a_network_registers_the_documented_steps():
    # In a fresh process, since other tests import these modules themselves.
    program = """
import sclerobench.zoo.openmmlab.build
from mmengine.registry import TRANSFORMS
for name in ("LoadPixels", "ResizeStrip", "RandomStripCrop", "RandomCropNearObject"):
    assert name in TRANSFORMS, name
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
