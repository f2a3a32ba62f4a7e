name: patchnet
version: 1
title: Matches the pattern on the skin, patch by patch and at any angle
benchmark: reid
backend: patchnet
origin: ours
schedules: {quick: reid/patchnet_quick.py, full: reid/patchnet_full.py, finetune: reid/patchnet_finetune.py}
weights: patchnet.safetensors
