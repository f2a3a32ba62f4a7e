name: unet-skips
version: 1
title: The paper's U-Net with its skip connections put back
benchmark: coral
backend: mmseg
origin: alternative
schedules:
  quick: coral/unet-skips_quick.py
  standard: coral/unet-skips_standard.py
  full: coral/unet-skips_full.py
costs:
  standard: about 1.2 hours on one CPU core
  full: about 5 hours on one CPU core
