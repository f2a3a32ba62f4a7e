name: coho-known-age
version: 1
title: Circulus widths of coho smolts of known age from two Alaskan sites, with no images
kind: real
licence: None stated
citation: >-
  Miller and Priest, Alaska Department of Fish and Game. github.com/commfish/coho_known_age_study
counts: {samples: 963, specimens: 963}
note: >-
  The test set is the years that divide by 3. The authors' 0.94 used the distance to the last annulus,
  which is known only once the fish is aged. Here every model has the distance to the edge.
adapter: coho-widths
own_training: true
base_url: https://raw.githubusercontent.com/commfish/coho_known_age_study/73202edc2192532175f05e0fe8e16e54d1c3fcc5
files:
  - {path: AL_BR_HS.csv, remote: data/AL_BR_HS.csv, sha256: 5a78c356a0b39a97d6568f88000d283bdaf88c92113a62c5e824fc8c170a90b3}
