name: unet
version: 1
title: The paper's U-Net, with no skip connections
benchmark: coral
backend: mmseg
origin: paper
schedules:
  quick: coral/unet_quick.py
  standard: coral/unet_standard.py
  full: coral/unet_full.py
costs:
  standard: about 1 hour on one CPU core
  full: about 4.4 hours on one CPU core
