"""OpenMMLab on today's torch. Import this package before `mmdet.models` or `mmseg.models`."""

from sclerobench.zoo.openmmlab import compatibility

compatibility.install()
