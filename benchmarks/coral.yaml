name: coral
version: 1
title: Boundaries between density bands in CT slices of coral skeletons
task: segmentation
classes: [boundary]
evaluator: boundary
datasets: [coral-porites, coral-rs0030, simulated-skeletons]
training_data: simulated-skeletons
recommended: bandnet
metrics: [boundary_f, precision, recall, boundary_f_4px, mean_distance, dice]
margins: {boundary_f: 0.02}
image_noun: region
specimen_noun: colony
citation: >-
  Rutterford et al., Towards the analysis of coral skeletal density-banding using deep learning.
