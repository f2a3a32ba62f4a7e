name: voc50
version: 1
title: PASCAL VOC at IoU 0.5, with every-point AP and inclusive pixels
task: detection
protocol: voc
options: {iou: 0.5, inclusive_pixels: true}
margins: {f1: 0.02, ap50: 0.02}
