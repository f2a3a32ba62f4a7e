_base_ = ["../_base_/paper_unet.py", "../_base_/bands_full.py"]
