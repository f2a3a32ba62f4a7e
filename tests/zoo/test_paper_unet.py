"""The coral paper's U-Net: its overlapping tiles, its greys, and the slice that it is scored on."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.catalog.lookup import model_card
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import fuse_batch_norms
from sclerobench.zoo.networks.paper_unet import OverlappingTiles, PaperUNet, StandardiseSkeleton
from sclerobench.zoo.openmmlab.build import build_network, read_config


class Copier:
    """In the network's place: it gives each pixel back as its logit."""

    test_cfg = dict(tile=32, margin=5, stride=7)  # noqa: C408, RUF012

    def encode_decode(self, tiles, _):
        return tiles


@given(st.integers(1, 70), st.integers(1, 70))
def test_tiles_cover_every_pixel_and_put_it_back_in_its_place(height, width):
    image = torch.randn(1, 1, height, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        OverlappingTiles.inference(Copier(), image, []), image, atol=1e-4, rtol=0
    )


def test_once_trained_a_network_with_batch_norms_is_the_papers():
    torch.manual_seed(0)
    aided, plain = (PaperUNet(False, each, widths=(4, 8, 12, 16, 20)) for each in (True, False))
    image = torch.randn(2, 1, 32, 32)
    aided(3 * image + 1)
    expected = aided.eval()(image)[-1]
    fuse_batch_norms(aided)
    plain.load_state_dict(dict(zip(plain.state_dict(), aided.state_dict().values(), strict=True)))
    torch.testing.assert_close(plain.eval()(image)[-1], expected)


def test_side_outputs_draw_every_pixel_and_take_no_part_in_prediction():
    network = build_network(read_config(config_path(model_card("coral", "unet"), "standard")))
    image, shape = torch.randn(1, 1, 32, 48), [{"img_shape": torch.Size((32, 48))}]
    with torch.no_grad():
        maps, before = network.eval().backbone(image), network.encode_decode(image, shape)
        assert [head(maps).shape for head in network.auxiliary_head] == [image.shape] * 5
        del network.auxiliary_head
        assert torch.equal(network.encode_decode(image, shape), before)


def test_air_about_a_colony_does_not_change_its_greys():
    skeleton = np.random.default_rng(0).normal(140, 15, (64, 64)).astype(np.float32)
    alone, in_air = (StandardiseSkeleton()({"img": np.pad(skeleton, x)})["img"] for x in (0, 40))
    np.testing.assert_allclose(in_air[40:-40, 40:-40], alone, atol=1e-4)
    assert (alone.mean(), alone.std()) == pytest.approx((0, 1), abs=1e-4)


def test_the_authors_lines_are_scored_on_the_colony_that_they_held_out(bench, shared, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_DATA", str(shared / "data"))
    line = ("run", "coral", "--model", "published", "--data", "coral-rs0030", "--json")
    (result,) = bench(*line).json["results"]
    assert (result["samples"], list(result["by_specimen"])) == (1, ["RS0030"])
    assert 0.4 < result["metrics"]["boundary_f"]["value"] < 0.5
