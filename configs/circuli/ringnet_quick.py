_base_ = "../_base_/ringnet.py"
train_cfg = dict(by_epoch=False, max_iters=300)
