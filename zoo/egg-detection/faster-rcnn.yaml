name: faster-rcnn
version: 1
title: Faster R-CNN with a feature pyramid
benchmark: egg-detection
backend: mmdet
origin: paper
schedules:
  quick: egg-detection/faster-rcnn_quick.py
  standard: egg-detection/faster-rcnn_standard.py
  full: egg-detection/faster-rcnn_full.py
pretraining:
  quick: ResNet-18 on ImageNet
  standard: ResNet-50 on ImageNet
  full: Faster R-CNN with ResNet-50 on COCO
costs:
  standard: about 9 minutes on one CPU core
  full: days on a CPU
