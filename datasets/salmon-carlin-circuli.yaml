name: salmon-carlin-circuli
version: 1
title: Circuli and readers' marks of tagged Atlantic salmon, with no images
kind: real
licence: None stated
citation: Carlson et al., doi:10.1111/jfb.14763. github.com/LGCarlson/10.1111-jfb.14763
counts: {samples: 414, specimens: 414}
note: >-
  Hatchery smolts that spent one or two winters at sea. The test set is the years that divide by 3,
  where a fish's year is that of its release or, if it was caught in the river, of its return. The
  age is the sea age known from tags, and a last winter at the very edge has no annulus.
adapter: carlin-circuli
own_training: true
base_url: https://raw.githubusercontent.com/LGCarlson/10.1111-jfb.14763/75e5c2b2eae160bbb16e23fc3120ff8bd7f626ae
files:
  - {path: Carlin_full_circuli_dataset.csv, remote: annulus_data/Carlin_full_circuli_dataset.csv, sha256: 3275bc86cc4a0f77c8d5421c62da990f5111ebd919037fa609f1421c299dc922}
  - {path: Carlin_growth_markers.csv, remote: annulus_data/Carlin_growth_markers.csv, sha256: 80baeb91aa89537bbcc4b695797d6ff3e5c1cce0ed1087603dda4f9e93e7d2da}
  - {path: formation_df.csv, remote: annulus_data/formation_df.csv, sha256: 6a223b0157401b0bb56f5848acf2953239e5e6ec3ad0a3169024e15fe0db8904}
