name: coral-rs0030
version: 1
title: The traced part of a whole micro-CT slice of the Porites colony that the paper held out
kind: real
licence: None stated. The files are fetched from their authors and are not redistributed.
citation: >-
  Rutterford et al., Towards the analysis of coral skeletal density-banding using deep learning.
  github.com/ainsleyrutterford/deep-learning-coral-analysis
counts: {samples: 1, specimens: 1}
note: >-
  Models train on the other three colonies, as the authors' network did, and `published` is that
  network's own lines. Only the traced lines and the bands between them are scored. One slice gives
  no interval. A development set: bandnet was designed with this slice in view.
files_of: coral-porites
adapter: porites-slice
own_training: true
published: {published: slices/RS0030_1_yz_skel.tif}
