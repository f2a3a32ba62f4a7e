name: simulated-origins
version: 1
title: Simulated scales of wild salmon and of 8.5% farmed ones, some of them early escapees
kind: simulated
licence: CC0-1.0
citation: Sclerobench's simulator; see docs/origin.md.
counts: {samples: 200, specimens: 200}
note: >-
  Images and truth are simulated, and say nothing about real salmon. Models train on 250 other
  scales. With 17 farmed fish, the intervals are wide.
simulator: origins
options:
  scales: {train: 200, val: 50, test: 200}
  width: 1024
  height: 768
