name: linear
version: 1
title: Frozen ConvNeXt features with a linear head
benchmark: origin
backend: linear
origin: ours
schedules: {quick: origin/linear_quick.py, full: origin/linear_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Tiny on ImageNet}
