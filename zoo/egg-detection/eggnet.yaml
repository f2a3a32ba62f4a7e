name: eggnet
version: 4
title: Centres and boxes from a mobile backbone, at the zoom that suits the eggs
benchmark: egg-detection
backend: eggnet
origin: ours
schedules:
  quick: egg-detection/eggnet_quick.py
  full: egg-detection/eggnet_full.py
  finetune: egg-detection/eggnet_finetune.py
# bench train egg-detection --data simulated-trays --init scratch --schedule full --out DIR
weights: eggnet.safetensors
pretraining: {quick: MobileNetV4-Small on ImageNet}
