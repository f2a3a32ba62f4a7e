name: bandnet
version: 1
title: Bandnet, a compact U-Net at the scale of bands, pretrained on simulated skeletons
benchmark: coral
backend: bandnet
origin: ours
schedules:
  quick: coral/bandnet_quick.py
  full: coral/bandnet_full.py
  finetune: coral/bandnet_finetune.py
# bench train coral --model bandnet --schedule full --out DIR
weights: bandnet.safetensors
# Which crests are kept. Chosen on the validation split of simulated-skeletons.
options: {floor: 0.2, prominence: 0.02}
