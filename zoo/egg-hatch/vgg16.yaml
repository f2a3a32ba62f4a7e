name: vgg16
version: 1
title: VGG16 with two new fully connected layers
benchmark: egg-hatch
backend: finetuned
origin: paper
schedules:
  quick: egg-quality/vgg16_quick.py
  standard: egg-quality/vgg16_standard.py
  full: egg-quality/vgg16_full.py
pretraining:
  quick: VGG16 on ImageNet
  standard: VGG16 on ImageNet
  full: VGG16 on ImageNet
costs:
  standard: about 4 minutes on one CPU core
  full: days on a CPU
