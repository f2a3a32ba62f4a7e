name: simulated-circuli
version: 1
title: Circuli of simulated salmon with no to four sea winters, and no images
kind: simulated
licence: CC0-1.0
citation: Sclerobench's scale simulator; see docs/methods/annuli.md.
counts: {samples: 200, specimens: 200}
note: >-
  Circuli and truth are simulated, from the average growth of the real salmon of the training years.
  No real fish has tested sea ages 0, 3 and 4, so those never get ok.
simulator: series
options: {scales: 2000, first_seed: 0}
