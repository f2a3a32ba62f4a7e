"""A damaged image is refused, and a sound one with a camera's quirks is not."""

import io

import numpy as np
import pytest
from PIL import Image

from sclerobench.core.errors import InputError
from sclerobench.core.images import png_bytes, read_image

PIXELS = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)


def jpeg(mode="RGB", **options):
    stream = io.BytesIO()
    Image.fromarray(PIXELS).resize((400, 300)).convert(mode).save(stream, "JPEG", **options)
    return stream.getvalue()


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_jpeg_with_a_lost_sector_is_refused(tmp_path, seed, progressive):
    sound, random = jpeg(progressive=progressive), np.random.default_rng(seed)
    start = random.integers(1000, len(sound) - 2000)
    sector = random.bytes(512) if seed % 2 else bytes(512)
    (path := tmp_path / "scale.jpg").write_bytes(sound[:start] + sector + sound[start + 512 :])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_cameras_padding_and_trailers_change_nothing(tmp_path, mode):
    sound, path = jpeg(mode), tmp_path / "scale.jpg"
    path.write_bytes(sound)
    expected, table = read_image(path), sound.index(b"\xff\xdb")
    for quirky in (
        sound[:-2] + bytes(300) + sound[-2:],
        sound[:-2] + b"spare\x01\x02\x03" + sound[-2:],
        sound + b"maker's trailer",
        sound[:table] + bytes(20) + sound[table:],
    ):
        path.write_bytes(quirky)
        assert np.array_equal(read_image(path), expected)


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[..., 0], PIXELS[..., 0].astype("u2") * 257])
def test_our_pngs_open_whole_in_pillow(pixels):
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(png_bytes(pixels)))), pixels)
