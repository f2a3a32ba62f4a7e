name: circuli
version: 1
title: Growth rings (circuli) along transects of salmon scales
task: detection
classes: [circulus]
evaluator: voc50
datasets: [sscd-example, simulated-transects]
training_data: simulated-transects
recommended: ringnet
metrics: [f1, ap50, precision, recall, mce, count_diff]
margins: {f1: 0.02, ap50: 0.02}
threshold: 0.3
id_pattern: '(?P<specimen>.+)_(?P<angle>longest|360|3[0-5]\d|[12]\d\d|[1-9]?\d)'
# A ring that is hard to read is still a ring, and the paper's own evaluator counts it.
difficult: count
image_noun: transect
specimen_noun: scale
citation: >-
  Hanson et al. 2024, Automatic detection of fish scale circuli using deep learning.
  doi:10.1093/biomethods/bpae056
paper_figures:
  - label: YOLOv3, 81 test transects
    metrics: {ap50: 0.9515}
  - label: YOLOv3, 87 transects read twice
    metrics: {f1: 0.92, precision: 0.90, recall: 0.94}
  - label: Second labeller, the same 87 (precision from the paper's counts; it prints 0.95)
    metrics: {f1: 0.94, precision: 0.917, recall: 0.96}
