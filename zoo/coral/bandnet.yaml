name: bandnet
version: 3
title: Bandnet, a compact U-Net at the scale of bands, pretrained on simulated skeletons
benchmark: coral
backend: bandnet
origin: ours
schedules:
  quick: coral/bandnet_quick.py
  full: coral/bandnet_full.py
  finetune: coral/bandnet_finetune.py
# bench train coral --model bandnet --schedule full --out FIRST
# python scripts/pretrain_bandnet.py bandnet.safetensors --init FIRST/bandnet.safetensors \
#   --slices 2000 --minutes N
# The script ran for 3,196 steps. Between the two, these weights had 9,000 steps on a simpler
# version of simulated-colonies, so give it more steps than that to match them.
weights: bandnet.safetensors
# Which crests are kept. Chosen on the validation split of simulated-skeletons.
options: {floor: 0.2, prominence: 0.02}
