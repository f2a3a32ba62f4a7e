name: rootsift
version: 1
title: RootSIFT with mutual matches and RANSAC, the method behind tools such as HotSpotter
benchmark: reid
backend: rootsift
origin: baseline
options: {side: 400, keypoints: 1000, ratio: 0.9, tolerance: 12}
threshold: 12.83
