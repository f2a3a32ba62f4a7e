name: combined
version: 2
title: The linear model, joined by circulus spacings where the images show scales
benchmark: origin
backend: combined
origin: ours
schedules: {quick: origin/linear_quick.py, full: origin/linear_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Tiny on ImageNet}
