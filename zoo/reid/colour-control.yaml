name: colour-control
version: 1
title: A colour histogram, which shows what background and light alone can do
benchmark: reid
backend: histograms
origin: baseline
schedules: {quick: reid/colours.py, full: reid/colours.py}
