"""Finding the boundaries between density bands: what bandnet and the ridge filter share."""
