name: classification
version: 2
title: One of two or more classes an image, with AUC and calibration where there are probabilities
task: classification
protocol: classification
# Accuracy alone would pass a model that has stopped finding a rare class.
margins: {accuracy: 0.02, balanced_accuracy: 0.05}
