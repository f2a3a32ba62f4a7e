name: linear
version: 1
title: Frozen ConvNeXt features with a linear head
benchmark: egg-survival
backend: linear
origin: ours
schedules: {quick: egg-quality/linear_quick.py, full: egg-quality/linear_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Tiny on ImageNet}
