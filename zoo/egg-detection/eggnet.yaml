name: eggnet
version: 1
title: Centres and boxes from a mobile backbone
benchmark: egg-detection
backend: eggnet
origin: ours
schedules: {quick: egg-detection/eggnet_quick.py, full: egg-detection/eggnet_full.py}
pretraining: {quick: MobileNetV4-Small on ImageNet, full: MobileNetV4-Small on ImageNet}
