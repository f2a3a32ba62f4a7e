name: orientation
version: 1
title: The point that the rings are concentric about, with no training
benchmark: focus
backend: orientation
origin: ours
# The clarity from which `bench measure scales` trusts a focus.
threshold: 0.25
