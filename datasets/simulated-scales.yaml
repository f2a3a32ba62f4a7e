name: simulated-scales
version: 2
title: Whole simulated salmon scales, with a box round the focus
kind: simulated
licence: CC0-1.0
citation: Sclerobench's scale simulator; see docs/methods/simulators.md.
counts: {samples: 40, specimens: 40}
note: >-
  Images and truth are simulated, at a third of the resolution of the paper's photographs.
simulator: scales
options: {scales: 400, width: 1280, height: 916, first_seed: 2000}
