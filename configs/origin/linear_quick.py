"""Frozen features of the whole image, in grey: colour tells of the microscope, not of the fish."""

_base_ = ["../_base_/linear.py", "../_base_/rare_class.py"]

framings = [dict(size=size, grey=True, z_score=True) for size in [(192, 256), (384, 512)]]
