name: dinov2
version: 1
title: The cosine between frozen DINOv2-small vectors of the whole images
benchmark: reid
backend: embedding
origin: baseline
options: {backbone: vit_small_patch14_dinov2.lvd142m, side: 224}
threshold: 0.835
