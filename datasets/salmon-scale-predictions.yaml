name: salmon-scale-predictions
version: 1
title: A published model's calls of farmed (0) or wild (1) on 890 salmon scales, with no images
kind: real
licence: MIT
citation: >-
  Test-set predictions published by Endre Moen. github.com/emoen/Deep-learning-for-salmon-scales
counts: {samples: 890, specimens: 890}
note: Its other two tables hold sea and river ages, for the ages evaluator.
adapter: salmon-predictions
id_pattern: (?P<specimen>.+)
positive: '0'
published: {published: y_pred_oppdrett.csv}
base_url: https://raw.githubusercontent.com/emoen/Deep-learning-for-salmon-scales/5e7e4001c6e37de04cbdf25e3ee4165dff6b9854
files:
  - {path: y_pred_oppdrett.csv, remote: test_set_predictions/y_pred_oppdrett.csv, sha256: 1a1c8a8e1ae922d541f73a3d03fd77ede4175d37194cddaf57d59aeabf17de43}
  - {path: y_pred_river.csv, remote: test_set_predictions/y_pred_river.csv, sha256: ecb08caa61ac055624d343dac9997d3b668d5fc551e4a64fecf0f4a049807e64}
  - {path: y_pred_sea.csv, remote: test_set_predictions/y_pred_sea.csv, sha256: 54eb02b0f6defba76132d1bb473a11187b1da774a8211b96dd15d917767d816b}
  - {path: LICENSE, remote: LICENSE, sha256: 7d432ebd89a9c860dbf4b8e4aff764e874840a146f4fcb5e917ade1ba8d8360f}
