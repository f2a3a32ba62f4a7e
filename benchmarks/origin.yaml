name: origin
version: 1
title: Whether a salmon was farmed or wild, from a photograph of its scale
task: classification
classes: [farmed, wild]
positive: farmed
evaluator: classification
datasets: [herring-otolith-cutouts, herring-otoliths, simulated-origins]
training_data: simulated-origins
recommended: combined
metrics: [f1, accuracy, balanced_accuracy, auc, ece]
margins: {f1: 0.05, accuracy: 0.02}
folds: 5
citation: >-
  Willmes et al., Identifying escaped farmed salmon from fish scales using deep learning. Code:
  doi:10.5281/zenodo.17097743
paper_figures:
  - label: ResNeXt-50, 13,426 test scales
    metrics: {f1: 0.95, accuracy: 0.99, precision: 0.95, recall: 0.96}
  - label: The 1,890 of them that are wild by their genes
    metrics: {accuracy: 0.999}
  - label: The 438 of them that were taken at farms
    metrics: {accuracy: 0.993}
