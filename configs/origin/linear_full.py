"""A larger backbone, and larger frames to choose from."""

_base_ = ["../_base_/linear.py", "../_base_/rare_class.py"]

model = dict(backbone="convnext_tiny.fb_in1k")
framings = [
    dict(size=size, grey=True, z_score=True) for size in [(192, 256), (384, 512), (768, 1024)]
]
