name: ringnet
version: 1
title: Ringnet, a compact network that reads along a strip
benchmark: circuli
backend: ringnet
origin: ours
schedules:
  quick: circuli/ringnet_quick.py
  full: circuli/ringnet_full.py
  finetune: circuli/ringnet_finetune.py
weights: ringnet.safetensors
