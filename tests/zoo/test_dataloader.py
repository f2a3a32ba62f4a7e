"""What a network is shown of a labelled image."""

import numpy as np
from mmengine.config import Config
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.tasks.segmentation.annotations import Masks
from sclerobench.zoo.openmmlab.transforms import LoadPixels
from sclerobench.zoo.training.dataloader import records


def test_bands_in_an_ignored_area_are_not_shown_as_background(tmp_path):
    image, mask = np.full((20, 40), 100, np.uint8), np.zeros((20, 40), np.uint8)
    image[10], mask[10], mask[:, 20:] = 200, 1, 255
    Image.fromarray(image).save(tmp_path / "a.png")
    truth = Masks(samples=(Sample("a", path=tmp_path / "a.png"),), arrays=(mask,), ignore_value=255)
    config = Config({"default_scope": "mmseg"})
    [record] = records(config, Dataset(name="bands", truth=truth), ["boundary"])
    shown = LoadPixels(grey=True)(record)
    assert shown["gt_seg_map"].sum() == 20
    np.testing.assert_array_equal(shown["img"], 100 + 100 * shown["gt_seg_map"])
