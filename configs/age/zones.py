"""Frozen features of two views of each image, and a ridge regression of the log of age on them."""

# Blocks count from 0. Each view is resized to about `side` squared pixels, and keeps its shape.
model = dict(backbone="vit_small_patch14_dinov2.lvd142m", blocks=[5, 8, 11], side=336)
# One of them is chosen on folds of the training fish.
penalties = [0.01, 0.03, 0.1, 0.3, 1, 3]
