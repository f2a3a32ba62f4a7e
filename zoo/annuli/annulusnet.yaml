name: annulusnet
version: 1
title: Annulusnet, a small network on the spacings, and on the fish's length and site if given
benchmark: annuli
backend: annulusnet
origin: ours
schedules:
  quick: annuli/annulusnet_quick.py
  full: annuli/annulusnet_full.py
  salmon: annuli/annulusnet_salmon.py
# Rebuild with: bench train annuli --schedule salmon --out zoo/annuli --overwrite
weights: annulusnet.safetensors
options: {species: atlantic-salmon}
