name: resnext50
version: 1
title: ResNeXt-50 32x4d with focal loss
benchmark: origin
backend: finetuned
origin: paper
schedules:
  quick: origin/resnext50_quick.py
  standard: origin/resnext50_standard.py
  full: origin/resnext50_full.py
pretraining:
  quick: ResNeXt-50 on ImageNet (a1h)
  standard: ResNeXt-50 on ImageNet (a1h)
  full: ResNeXt-50 on ImageNet (V2)
costs:
  standard: about 6 minutes on one CPU core
  full: days on a CPU
