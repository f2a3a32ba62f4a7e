name: hog-svm
version: 1
title: Histograms of oriented gradients, with a linear SVM
benchmark: reid
backend: histograms
origin: baseline
schedules: {quick: reid/hog.py, full: reid/hog.py}
