"""One picture gives the same pixels at any bit depth and in any layout."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from sclerobench.core import images
from sclerobench.core.bit_depth import eight_bit, standard_depth
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.opencv import cv2

RGB = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
GREY = RGB[..., 0]
DEPTHS = {
    "8": lambda x: x,
    "8 in 16": lambda x: x.astype("u2"),
    "10 in 16": lambda x: x.astype("u2") * 4,
    "12 in 16": lambda x: x.astype("u2") * 16,
    "12 to full range": lambda x: (x * (4095 / 255)).round().astype("u2"),
    "16 by shifting": lambda x: x.astype("u2") * 256,
    "16": lambda x: x.astype("u2") * 257,
    "signed 16": lambda x: (x.astype("i4") * 257 - 32768).astype("i2"),
    "32": lambda x: x.astype("u4") * 16_843_009,
    "signed 32": lambda x: x.astype("i4"),
    "float to 1": lambda x: x.astype("f4") / 255,
    "double to 1": lambda x: x / 255,
    "float to 255": lambda x: x.astype("f4"),
    "double to 65535": lambda x: x * 257.0,
}
STORAGE = st.fixed_dictionaries(
    {
        "byteorder": st.sampled_from("<>"),
        "bigtiff": st.booleans(),
        "compression": st.sampled_from([None, "lzw", "zlib", "zstd", "packbits"]),
        "tile": st.sampled_from([None, (16, 32)]),
    }
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(sorted(DEPTHS)), STORAGE, st.booleans(), st.booleans(), st.booleans())
def test_depth_and_layout_change_nothing(tmp_path_factory, depth, storage, colour, alpha, planar):
    path, clean = tmp_path_factory.getbasetemp() / "layout.tif", RGB if colour else GREY
    pixels = DEPTHS[depth](np.dstack([clean, *[np.full_like(GREY, 255)] * alpha]))
    layout = {"photometric": "rgb" if colour else "minisblack", "extrasamples": [2] * alpha}
    if pixels.shape[2] > 1:
        layout["planarconfig"] = "separate" if planar else "contig"
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0) if planar else pixels, **layout, **storage)
    Image.fromarray(clean).save(path.with_suffix(".png"))
    assert images.image_size(path) == (56, 40)
    assert np.array_equal(images.read_image(path), clean)
    greys = [images.read_image(each, grey=True) for each in (path, path.with_suffix(".png"))]
    assert np.array_equal(*greys)
    assert np.array_equal(images.read_stored(path), pixels.squeeze())


@pytest.mark.parametrize("layout", [{"imagej": True}, {"ome": True}])
def test_colour_saved_as_three_channels_is_one_picture(tmp_path, layout):
    planes = np.moveaxis(RGB, 2, 0).astype("u2") * 257
    tifffile.imwrite(
        path := tmp_path / "a.tif", planes, metadata={"axes": "CYX", "mode": "composite"}, **layout
    )
    assert images.count_planes(path) == 1
    assert np.array_equal(images.read_image(path), RGB)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_other_channels_are_never_mixed(tmp_path, count):
    channels = np.array([GREY // (1 + each) for each in range(count)])
    tifffile.imwrite(path := tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    assert np.array_equal(images.read_image(path), GREY)
    with pytest.raises(InputError, match="channels, not slices"):
        images.read_grey_planes(path)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "LA", "RGBA", "YCbCr"])
def test_other_colour_models_look_as_they_do_in_pillow(tmp_path, mode):
    (picture := Image.fromarray(RGB).convert(mode)).save(path := tmp_path / "a.tif")
    expected = picture.convert("L" if mode in ("1", "LA") else "RGB")
    assert (
        np.abs(images.read_image(path) - np.asarray(expected, int)).max() <= (mode == "YCbCr") * 2
    )


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_tiff_is_turned_as_a_photograph_is(tmp_path, turn):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, extratags=[(274, "H", 1, turn, True)])
    (photograph := Image.fromarray(RGB)).getexif()[274] = turn
    expected = ImageOps.exif_transpose(photograph)
    assert np.array_equal(images.read_image(path), expected)
    assert images.image_size(path) == expected.size


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_white_is_zero_has_one_value_alone_or_in_a_stack(tmp_path, dtype):
    stored = np.iinfo(dtype).max - GREY.astype(dtype)
    tifffile.imwrite(one := tmp_path / "one.tif", stored, photometric="miniswhite")
    tifffile.imwrite(
        stack := tmp_path / "stack.tif", np.array([stored] * 5), photometric="miniswhite"
    )
    assert np.array_equal(*images.read_grey_planes(one), GREY)
    assert np.array_equal(*images.read_grey_planes(stack, [3]), GREY)
    assert np.array_equal(images.read_stored(one), stored)


def page_by_page(path, stack):
    with tifffile.TiffWriter(path) as file:
        file.write(stack[0, ::8, ::8], subfiletype=1)
        for plane in stack:
            file.write(plane)
        file.write(stack[0, ::4, ::4], subfiletype=1)


@pytest.mark.parametrize(
    "write",
    [
        page_by_page,
        lambda path, x: tifffile.imwrite(path, x, compression="lzw", predictor=True),
        lambda path, x: tifffile.imwrite(path, x, bigtiff=True, byteorder=">"),
        lambda path, x: tifffile.imwrite(path, x, ome=True, metadata={"axes": "ZYX"}),
        lambda path, x: tifffile.imwrite(path, x, volumetric=True, tile=(16, 16)),
        lambda path, x: tifffile.imwrite(
            path, x, imagej=True, truncate=True, byteorder=">", metadata={"axes": "ZYX"}
        ),
    ],
)
def test_every_plane_of_a_stack_is_read(tmp_path, write):
    stack = np.random.default_rng(1).integers(0, 60_000, (5, 32, 48), np.uint16)
    write(path := tmp_path / "a.tif", stack)
    planes = list(images.read_grey_planes(path, range(images.count_planes(path))))
    assert np.array_equal(planes, stack)
    with pytest.raises(InputError, match="stack of 5"):
        images.read_stored(path)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
def test_a_cut_tiff_is_refused(tmp_path, compression):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression=compression, rowsperstrip=8)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="truncated or damaged"):
        images.read_image(path)


@pytest.mark.parametrize(("low", "high"), [(200, 3900), (900, 1400), (30, 900)])
def test_a_white_scale_bar_does_not_dim_twelve_bit_data(low, high):
    clean = np.random.default_rng(2).integers(low, high, (300, 400), np.uint16)
    labelled = clean.copy()
    labelled[280:290, 300:390] = 65_535
    labelled[279, 300:390] = 30_000
    before, after = (eight_bit(standard_depth(each)) for each in (clean, labelled))
    assert np.array_equal(before[:279], after[:279])
    assert len(np.unique(before)) > 90


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "jpg", "webp"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_the_hashes_in_released_checkpoints_still_match(tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(path := tmp_path / f"a.{suffix}")
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert images.image_hashes(path)[1] == hash_bytes(str(grey.shape), grey.tobytes())
