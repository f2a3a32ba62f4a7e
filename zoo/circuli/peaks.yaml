name: peaks
version: 1
title: Peaks in the intensity profile, with no training
benchmark: circuli
backend: peaks
origin: baseline
# From scripts/tune_peaks.py, on the validation split of simulated-transects.
threshold: 0.0967
