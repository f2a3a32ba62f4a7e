name: convnext
version: 1
title: ConvNeXt, trained whole
benchmark: egg-survival
backend: finetuned
origin: alternative
schedules: {quick: egg-quality/convnext_quick.py, full: egg-quality/convnext_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Tiny on ImageNet}
