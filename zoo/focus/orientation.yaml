name: orientation
version: 3
title: The point that the rings and grooves spread from, with no training
benchmark: focus
backend: orientation
origin: ours
# The clarity from which `bench measure scales` trusts a focus.
threshold: 0.25
