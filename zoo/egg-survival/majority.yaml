name: majority
version: 1
title: Always the commonest class of the training data
benchmark: egg-survival
backend: majority
origin: baseline
schedules: {quick: _base_/majority.py, full: _base_/majority.py}
