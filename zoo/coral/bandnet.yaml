name: bandnet
version: 2
title: Bandnet, a compact U-Net at the scale of bands, pretrained on simulated skeletons
benchmark: coral
backend: bandnet
origin: ours
schedules:
  quick: coral/bandnet_quick.py
  full: coral/bandnet_full.py
  colonies: coral/bandnet_colonies.py
  finetune: coral/bandnet_finetune.py
# bench train coral --model bandnet --schedule full --out FIRST
# bench train coral --model bandnet --schedule colonies --data simulated-colonies \
#   --init FIRST/bandnet.safetensors --out DIR
weights: bandnet.safetensors
# Which crests are kept. Chosen on the validation split of simulated-skeletons.
options: {floor: 0.2, prominence: 0.02}
