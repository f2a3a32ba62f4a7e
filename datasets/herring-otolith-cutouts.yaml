name: herring-otolith-cutouts
version: 1
title: The otoliths of herring-otoliths, in grey and with the background removed
kind: stand-in
licence: GPL-2.0
citation: The example data of the R package shapeR, by its authors. github.com/lisalibungan/shapeR
counts: {samples: 160, specimens: 160}
note: >-
  A stand-in for the origin of salmon. Folds are by fish. All Scottish fish come from one station,
  and lighting and focus may still tell of the session in which an otolith was photographed. A
  development set: our models were designed on inner splits of it.
files_of: herring-otoliths
adapter: herring-cutouts
id_pattern: '(?P<specimen>\d+_\d+)'
cross_validate: true
