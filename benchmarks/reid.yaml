name: reid
version: 1
title: Whether two images show the same individual fish
task: identity
classes: []
evaluator: pairs
datasets: [wrasse-heads, fish4knowledge-tracks, simulated-trout, simulated-trout-in-air]
training_data: simulated-trout
recommended: patchnet
metrics: [f1, auc, precision, recall, top1, top5, map]
margins: {f1: 0.02}
threshold: 0.5
tabulate:
  gap: [accuracy, precision, recall, f1, specificity, lr_plus, auc]
settings: [simulated-trout, simulated-trout-in-air]
specimen_noun: individual
citation: >-
  Photo identification of individual Salmo trutta based on deep learning. Applied Sciences, 2021.
  doi:10.3390/app11199039
paper_figures:
  - label: NINA204, gap 0, siamese network
    metrics: {accuracy: 0.974, precision: 0.980, recall: 0.967, f1: 0.974, specificity: 0.981, lr_plus: 50.894}
  - label: NINA204, gap 0, HOG and SVM
    metrics: {accuracy: 0.807, precision: 0.771, recall: 0.877, f1: 0.821, specificity: 0.735, lr_plus: 3.309}
  - label: NINA204, gap 0, LBP and SVM
    metrics: {accuracy: 0.804, precision: 0.904, recall: 0.684, f1: 0.779, specificity: 0.926, lr_plus: 9.24}
  - label: NINA204, gap 1, siamese network
    metrics: {accuracy: 0.967, precision: 0.978, recall: 0.954, f1: 0.966, specificity: 0.980, lr_plus: 47.7}
  - label: NINA204, gap 1, HOG and SVM
    metrics: {accuracy: 0.779, precision: 0.715, recall: 0.856, f1: 0.779, specificity: 0.715, lr_plus: 3.0}
  - label: NINA204, gap 1, LBP and SVM
    metrics: {accuracy: 0.788, precision: 0.858, recall: 0.640, f1: 0.734, specificity: 0.912, lr_plus: 7.27}
  - label: NINA204, gap 2, siamese network
    metrics: {accuracy: 0.951, precision: 0.973, recall: 0.924, f1: 0.948, specificity: 0.976, lr_plus: 38.5}
  - label: NINA204, gap 2, HOG and SVM
    metrics: {accuracy: 0.761, precision: 0.715, recall: 0.813, f1: 0.761, specificity: 0.716, lr_plus: 2.86}
  - label: NINA204, gap 2, LBP and SVM
    metrics: {accuracy: 0.754, precision: 0.841, recall: 0.583, f1: 0.688, specificity: 0.904, lr_plus: 6.07}
  - label: NINA204, gap 3, siamese network
    metrics: {accuracy: 0.917, precision: 0.966, recall: 0.848, f1: 0.903, specificity: 0.975, lr_plus: 33.92}
  - label: NINA204, gap 3, HOG and SVM
    metrics: {accuracy: 0.752, precision: 0.691, recall: 0.778, f1: 0.732, specificity: 0.731, lr_plus: 2.89}
  - label: NINA204, gap 3, LBP and SVM
    metrics: {accuracy: 0.780, precision: 0.869, recall: 0.584, f1: 0.699, specificity: 0.932, lr_plus: 8.59}
  - label: NINA204, gap 4, siamese network
    metrics: {accuracy: 0.903, precision: 0.961, recall: 0.813, f1: 0.881, specificity: 0.974, lr_plus: 31.27}
  - label: NINA204, gap 4, HOG and SVM
    metrics: {accuracy: 0.744, precision: 0.680, recall: 0.766, f1: 0.720, specificity: 0.727, lr_plus: 2.80}
  - label: NINA204, gap 4, LBP and SVM
    metrics: {accuracy: 0.775, precision: 0.847, recall: 0.582, f1: 0.690, specificity: 0.920, lr_plus: 7.27}
  - label: NINA204, gap 5, siamese network
    metrics: {accuracy: 0.874, precision: 0.946, recall: 0.743, f1: 0.832, specificity: 0.969, lr_plus: 23.96}
  - label: NINA204, gap 5, HOG and SVM
    metrics: {accuracy: 0.725, precision: 0.658, recall: 0.726, f1: 0.691, specificity: 0.725, lr_plus: 2.64}
  - label: NINA204, gap 5, LBP and SVM
    metrics: {accuracy: 0.757, precision: 0.833, recall: 0.529, f1: 0.647, specificity: 0.923, lr_plus: 6.87}
  # The paper prints an LR+ of 1.86, which does not follow from this recall and specificity.
  - label: TROUT39 (out of the water), siamese network
    metrics: {accuracy: 0.718, precision: 0.766, recall: 0.483, f1: 0.592, specificity: 0.891}
