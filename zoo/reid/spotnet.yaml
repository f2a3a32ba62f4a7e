name: spotnet
version: 1
title: Matches patches of skin, and weighs colour as far as the validation data bear out
benchmark: reid
backend: spotnet
origin: ours
schedules: {quick: reid/spotnet_quick.py, full: reid/spotnet_full.py, finetune: reid/spotnet_finetune.py}
weights: spotnet.safetensors
