name: yolov3
version: 1
title: YOLOv3 with Darknet-53
benchmark: focus
backend: mmdet
origin: paper
schedules:
  quick: focus/yolov3_quick.py
  standard: focus/yolov3_standard.py
  full: focus/yolov3_full.py
pretraining:
  full: Darknet-53 on ImageNet
costs:
  standard: about 35 minutes on one CPU core
  full: days on a CPU
