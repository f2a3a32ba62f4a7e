name: circles
version: 1
title: Round outlines, with no training
benchmark: egg-detection
backend: circles
origin: baseline
# The share of an outline from which the classifiers and `bench measure eggs` take it for an egg.
threshold: 0.6
