name: segformer
version: 1
title: SegFormer-B0, from random weights
benchmark: coral
backend: mmseg
origin: alternative
schedules:
  quick: coral/segformer_quick.py
  full: coral/segformer_full.py
