name: ridges
version: 1
title: A ridge filter steered by the corallites, with no training
benchmark: coral
backend: ridges
origin: baseline
# Chosen on the validation split of simulated-skeletons.
options: {sigma: 3, reach: 24, floor: 0.2}
