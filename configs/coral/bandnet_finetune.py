# The quick budget, spent on adapting the shipped weights.
_base_ = "bandnet_quick.py"
model = dict(backbone=dict(norm_eval=True))
optim_wrapper = dict(optimizer=dict(lr=3e-4))
