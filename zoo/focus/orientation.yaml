name: orientation
version: 4
title: The point that the rings and grooves spread from, boxed by a small network
benchmark: focus
backend: orientation
origin: ours
# python scripts/pretrain_orientation.py orientation.safetensors
weights: orientation.safetensors
