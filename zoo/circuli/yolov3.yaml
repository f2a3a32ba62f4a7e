name: yolov3
version: 1
title: YOLOv3 with Darknet-53
benchmark: circuli
backend: mmdet
origin: paper
schedules:
  quick: circuli/yolov3_quick.py
  standard: circuli/yolov3_standard.py
  full: circuli/yolov3_full.py
pretraining:
  full: Darknet-53 on ImageNet
costs:
  standard: about 15 minutes on one CPU core
  full: days on a CPU
