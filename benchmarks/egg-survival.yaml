name: egg-survival
version: 1
title: Whether an egg's larva will live more than four days unfed
task: classification
classes: [over four days, four days or fewer]
positive: over four days
evaluator: classification
datasets: [simulated-survival, simulated-survival-cytoplasm, simulated-survival-droplet]
training_data: simulated-survival
recommended: linear
metrics: [auc, accuracy, balanced_accuracy, f1, ece]
margins: {auc: 0.03, accuracy: 0.03, balanced_accuracy: 0.05}
folds: 10
citation: >-
  Ienaga et al. 2021, Vision-based egg quality prediction in Pacific bluefin tuna by deep neural
  network. doi:10.1038/s41598-020-80001-0
paper_figures:
  - label: VGG16, 290 eggs with the contour in focus, mean of ten folds
    metrics: {auc: 0.789, accuracy: 0.804, f1: 0.875}
