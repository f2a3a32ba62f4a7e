name: focus
version: 1
title: The centre (focus) of a whole salmon scale
task: detection
classes: [focus]
evaluator: voc50
datasets: [simulated-scales]
training_data: simulated-scales
recommended: orientation
metrics: [ap50, mce, f1, precision, recall]
margins: {f1: 0.02, ap50: 0.02}
threshold: 0.5
image_noun: image
specimen_noun: scale
citation: >-
  Hanson et al. 2024, Automatic detection of fish scale circuli using deep learning.
  doi:10.1093/biomethods/bpae056
paper_figures:
  - label: YOLOv3, 103 test scales
    metrics: {ap50: 0.99}
