name: lbp-svm
version: 1
title: Local binary patterns, with a linear SVM
benchmark: reid
backend: histograms
origin: baseline
schedules: {quick: reid/lbp.py, full: reid/lbp.py}
