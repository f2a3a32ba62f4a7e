"""What our configs add to mmdet and mmseg, through `custom_imports`.

A checkpoint holds a hash of its config, which names these modules. So they keep their names.
"""
