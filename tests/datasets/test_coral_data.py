"""The published patches, stitched, and the simulator of skeletons."""

import numpy as np
import pytest
from label_files import read_dataset
from scipy import ndimage

from sclerobench.core.errors import InputError
from sclerobench.core.images import png_bytes, read_image
from sclerobench.datasets.adapters import porites
from sclerobench.datasets.simulators import colonies
from sclerobench.datasets.simulators.skeletons import simulate, simulate_slice


def test_the_patches_become_eight_regions_of_four_colonies(shared):
    folder = shared / "data" / "coral-porites" / "patches"
    dataset = read_dataset(folder)
    assert dataset.specimens == ["RS0030"] * 3 + ["RS0116"] * 3 + ["RS0128", "RS0130"]
    # A turned copy, which the adapter never reads, shows that the stitching is right.
    index = [sample.id for sample in dataset.samples].index("RS0116_0414_0")
    place = np.s_[2 * 40 : 2 * 40 + 256, 7 * 40 : 7 * 40 + 256]
    image = read_image(folder / "train" / "image" / "RS0116_0414_7_2_1.png")
    label = read_image(folder / "train" / "label" / "RS0116_0414_7_2_1_label.png")
    assert np.array_equal(read_image(dataset.samples[index].path)[place], np.rot90(image))
    assert np.array_equal(dataset.truth.arrays[index][place] > 0, np.rot90(label) > 127)


def test_a_published_split_alone_is_refused(shared):
    with pytest.raises(InputError, match="patches are missing"):
        porites.read_dataset(shared / "data" / "coral-porites" / "patches" / "val")


def test_patches_in_a_layout_of_the_users_own_are_read_as_they_are(tmp_path):
    for kind in ("images", "masks"):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "RS0116_0414_0_2_0.png").write_bytes(png_bytes(np.eye(8, dtype="u1")))
    assert [each.size for each in read_dataset(tmp_path).samples] == [(8, 8)]


def test_simulation_repeats_and_splits_differ(tmp_path):
    def images(split, folder):
        made = simulate(split, tmp_path / folder, seed=0, size=96, slices={split: 2})
        assert made.simulated
        return [sample.path.read_bytes() for sample in made.samples]

    assert images("test", "a") == images("test", "b")
    assert not set(images("test", "a")) & set(images("train", "c"))


@pytest.mark.parametrize("draw", [simulate_slice, colonies.simulate_slice])
def test_simulated_boundaries_lie_where_density_changes(draw):
    ratios = []
    for seed in range(8):
        made = draw(np.random.default_rng(seed), 256)
        slope = ndimage.gaussian_gradient_magnitude(made.image.astype(float), 3)
        solid = ndimage.minimum_filter(ndimage.gaussian_filter(made.image, 3), 21)
        solid = solid > 0.6 * np.percentile(made.image, 90)
        away = ndimage.distance_transform_edt(~made.boundaries) > 5
        if made.contrast and (made.boundaries & solid).any():
            ratios.append(slope[made.boundaries & solid].mean() / slope[away & solid].mean())
    assert len(ratios) >= 5
    assert np.median(ratios) > 1.15
