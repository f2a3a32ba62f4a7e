name: boundary
version: 1
title: Lines after Otsu and thinning, with pixels paired one to one within 2 and 4 px
task: segmentation
protocol: boundary
margins: {boundary_f: 0.02}
