"""Seeded simulators, so that every benchmark runs with no download.

A card names a module with `simulate`: `eggs`, `origins`, `scales`, `skeletons`, `transects`,
`trays` or `trout`. `egg` and `scale` each model one specimen, for several of those.
"""
