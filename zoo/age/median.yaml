name: median
version: 1
title: Always the median age of the training fish
benchmark: age
backend: median
origin: baseline
schedules: {quick: age/median.py, full: age/median.py}
