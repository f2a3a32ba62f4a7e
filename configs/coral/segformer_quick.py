_base_ = ["../_base_/segformer_b0.py", "../_base_/bands_quick.py"]
