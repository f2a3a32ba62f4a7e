name: simulated-otoliths
version: 1
title: Simulated whole otoliths, aged 1 to 12 years
kind: simulated
licence: CC0-1.0
citation: Sclerobench's simulator, which draws a dark zone for each year.
counts: {samples: 20, specimens: 20}
note: >-
  Images and truth are simulated, and say nothing about real fish. They let the benchmark run with
  no data set to download. Models train on 40 other otoliths.
simulator: otoliths
options:
  fish: {train: 32, val: 8, test: 20}
