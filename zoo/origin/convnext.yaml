name: convnext
version: 1
title: ConvNeXt, trained whole
benchmark: origin
backend: finetuned
origin: alternative
schedules: {quick: origin/convnext_quick.py, full: origin/convnext_full.py}
pretraining: {quick: ConvNeXt-Atto on ImageNet, full: ConvNeXt-Tiny on ImageNet}
