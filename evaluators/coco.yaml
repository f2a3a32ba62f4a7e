name: coco
version: 1
title: COCO, IoU 0.5 to 0.95, with no cap on the detections in an image
task: detection
protocol: coco
margins: {ap: 0.02, ap50: 0.02}
