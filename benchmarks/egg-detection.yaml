name: egg-detection
version: 1
title: Eggs in photographs from a microscope
task: detection
classes: [egg]
any_class: true
evaluator: voc50
datasets: [trout-eggs, embryos-coco, simulated-eggs]
training_data: simulated-eggs
recommended: eggnet
metrics: [ap50, f1, precision, recall]
margins: {ap50: 0.02, f1: 0.02}
# For a model that brings none. From an inner split of embryos-coco.
threshold: 0.5
folds: 5
citation: >-
  Ienaga et al. 2021, Vision-based egg quality prediction in Pacific bluefin tuna by deep neural
  network. doi:10.1038/s41598-020-80001-0
paper_figures:
  - label: Faster R-CNN, the central egg wholly inside its box in 725 of 726 photographs
    metrics: {recall: 0.999}
