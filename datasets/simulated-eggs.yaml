name: simulated-eggs
version: 2
title: Dishes of simulated eggs, empty shells and bubbles, at three depths of focus
kind: simulated
licence: CC0-1.0
citation: Sclerobench's simulator; see docs/eggs.md.
counts: {samples: 120, specimens: 40}
note: Images and truth are simulated. An egg that the frame cuts is neither a hit nor a miss.
simulator: eggs
options:
  truth: boxes
  focus: [cytoplasm, contour, droplet]
  eggs: {train: 48, val: 12, test: 40}
id_pattern: '(?P<specimen>event(?P<event>\d)-egg\d+)_(?P<focus>.+)'
