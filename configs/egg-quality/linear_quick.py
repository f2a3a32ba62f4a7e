"""Frozen features of the egg."""

_base_ = ["../_base_/linear.py"]

# Where most training images show a round egg, it is cropped out.
egg_framings = [dict(size=(160, 160), subject="egg", z_score=True)]
# Otherwise each image is taken to be a crop already.
framings = [
    dict(size=(128, 128), z_score=True),
    *(dict(size=(80, 208), subject="lengthwise", grey=x, z_score=True) for x in (False, True)),
]
