name: simulated-trays
version: 3
title: Simulated eggs of many colours and shapes, on trays, meshes and light tables, among clutter
kind: simulated
licence: CC0-1.0
citation: Sclerobench's simulator; see docs/methods/eggs.md.
counts: {samples: 150, specimens: 150}
note: Images and truth are simulated. The shipped eggnet learnt from its training split.
simulator: trays
options:
  scenes: {train: 16000, val: 300, test: 150}
