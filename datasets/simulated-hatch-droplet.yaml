name: simulated-hatch-droplet
version: 1
title: Simulated eggs with the droplet in focus, and whether each hatches normally
kind: simulated
licence: CC0-1.0
citation: Sclerobench's simulator; see docs/eggs.md.
counts: {samples: 290, specimens: 290}
note: >-
  Images, fates and the four readers are simulated, and say nothing about real eggs. Ten stratified
  folds, as in the paper.
simulator: eggs
options:
  truth: hatch
  focus: [droplet]
  eggs: {train: 300, val: 100, test: 290}
id_pattern: '(?P<specimen>event(?P<event>\d)-egg\d+)_.+'
cross_validate: true
