name: zones
version: 1
title: Ridge regression on frozen DINOv2 features of the photograph and of its growth zones
benchmark: age
backend: zones
origin: ours
schedules: {quick: age/zones.py, full: age/zones.py}
pretraining: {quick: DINOv2-small, full: DINOv2-small}
# The views and blocks were chosen on the ages of herring-otoliths. This design and ten variants
# were then cross-validated on the plaice. No variant was better, and none was adopted.
