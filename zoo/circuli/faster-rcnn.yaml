name: faster-rcnn
version: 1
title: Faster R-CNN with ResNet-18 and a feature pyramid
benchmark: circuli
backend: mmdet
origin: alternative
schedules: {quick: circuli/faster-rcnn_quick.py, full: circuli/faster-rcnn_full.py}
