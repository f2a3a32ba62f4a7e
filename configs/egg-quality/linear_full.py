"""A larger backbone, and larger frames to choose from."""

_base_ = ["../_base_/linear.py"]

model = dict(backbone="convnext_tiny.fb_in1k")
egg_framings = [dict(size=(side, side), subject="egg", z_score=True) for side in (160, 256)]
framings = [
    dict(size=(224, 224), z_score=True),
    *(dict(size=(128, 320), subject="lengthwise", grey=x, z_score=True) for x in (False, True)),
]
