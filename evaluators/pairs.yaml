name: pairs
version: 1
title: Balanced pairs of images by the gap between their frames, and searches of a gallery
task: identity
protocol: pairs
margins: {f1: 0.02}
