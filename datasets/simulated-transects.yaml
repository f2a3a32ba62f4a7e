name: simulated-transects
version: 2
title: Transects of simulated salmon scales
kind: simulated
licence: CC0-1.0
citation: Sclerobench's scale simulator; see docs/methods/simulators.md.
counts: {samples: 120, specimens: 40}
note: >-
  Images, truth and the second labeller are all simulated. Our models train on other scales from
  the same simulator, so scores here flatter them.
simulator: transects
options: {scales: 400, transects_per_scale: 3, first_seed: 1000}
