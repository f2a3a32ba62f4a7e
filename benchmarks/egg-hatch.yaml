name: egg-hatch
version: 1
title: Whether an egg will hatch normally
task: classification
classes: [hatched, not hatched]
positive: hatched
evaluator: classification
datasets: [embryos-coco, simulated-hatch, simulated-hatch-cytoplasm, simulated-hatch-droplet]
training_data: simulated-hatch
recommended: linear
metrics: [auc, accuracy, balanced_accuracy, f1, ece]
margins: {auc: 0.03, accuracy: 0.03, balanced_accuracy: 0.05}
folds: 10
citation: >-
  Ienaga et al. 2021, Vision-based egg quality prediction in Pacific bluefin tuna by deep neural
  network. doi:10.1038/s41598-020-80001-0
paper_figures:
  - label: VGG16, 290 eggs with the contour in focus, mean of ten folds
    metrics: {auc: 0.812, accuracy: 0.856, f1: 0.911}
  - label: VGG16, 50 of those eggs
    metrics: {accuracy: 0.88}
  - label: Four experts on the same 50, mean
    metrics: {accuracy: 0.72}
