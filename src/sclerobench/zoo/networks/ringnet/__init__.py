"""Ringnet, our compact circuli detector. Only `training` needs mmdet."""
