name: siamese
version: 1
title: EfficientNet-B0 and a BiFPN, compared by cosine at five scales
benchmark: reid
backend: identity
origin: paper
schedules:
  quick: reid/siamese_quick.py
  standard: reid/siamese_standard.py
  full: reid/siamese_full.py
pretraining:
  quick: EfficientNet-B0 on ImageNet
  standard: EfficientNet-B0 on ImageNet
  full: EfficientNet-B0 on ImageNet
costs:
  standard: about 9 minutes on one CPU core
  full: days on a CPU
