"""What the classifiers share: framing an image, backbones, heads and calibration."""
