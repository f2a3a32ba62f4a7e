name: peaks
version: 1
title: Peaks in the intensity profile, with no training
benchmark: circuli
backend: peaks
origin: baseline
# From scripts/tune_peaks.py, on the validation split of simulated-transects.
threshold: 0.1
options: {smoothing: 1.0, slant_reach: 12.0, margin: 4.0, company: 1.0, company_reach: 32.0}
