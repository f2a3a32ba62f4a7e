name: background
version: 1
title: A control that sees only an image's four corners
benchmark: origin
backend: linear
origin: baseline
control: the corners of each image
schedules: {quick: origin/background.py, full: origin/background.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Atto on ImageNet}
