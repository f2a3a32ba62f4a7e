name: spacings
version: 2
title: Six ratios of measured circulus spacings, each with a weight that can be read
benchmark: origin
backend: spacings
origin: ours
schedules: {quick: origin/spacings.py, full: origin/spacings.py}
