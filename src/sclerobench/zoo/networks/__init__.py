"""Our own networks, registered with mmdet or mmseg and named in a config's `custom_imports`."""
