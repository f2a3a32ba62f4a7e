name: bandnet-scratch
version: 2
title: Bandnet with no pretraining, so with exactly the budget of the other networks
benchmark: coral
backend: bandnet
origin: ours
schedules:
  quick: coral/bandnet_quick.py
  full: coral/bandnet_full.py
options: {floor: 0.2, prominence: 0.02}
