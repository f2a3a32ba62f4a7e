name: dips
version: 1
title: Dips in the smooth of the spacings, the rule of release 0.1.0
benchmark: annuli
backend: dips
origin: baseline
