name: rtmdet
version: 1
title: RTMDet's head on a small ConvNeXt
benchmark: egg-detection
backend: mmdet
origin: ours
schedules: {quick: egg-detection/rtmdet_quick.py, full: egg-detection/rtmdet_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Atto on ImageNet}
