"""The linear model on the four corners alone, in colour and as exposed."""

_base_ = ["../_base_/linear.py", "../_base_/rare_class.py"]

framings = [dict(size=(128, 160), subject="corners")]
