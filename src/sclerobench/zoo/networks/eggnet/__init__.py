"""Eggnet, our compact egg detector. Only `training` needs mmdet."""
