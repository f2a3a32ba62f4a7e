"""A plug-in for pydicom, which cannot itself read the lossless JPEG that hospital archives use."""

from functools import cache
from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

_DECODERS = {
    uid.JPEGLossless: imagecodecs.jpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg_decode,
    uid.JPEGExtended12Bit: imagecodecs.jpeg_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
    uid.HTJ2KLossless: imagecodecs.jpeg2k_decode,
    uid.HTJ2KLosslessRPCL: imagecodecs.jpeg2k_decode,
}


@cache
def register() -> None:
    for syntax in _DECODERS:
        get_decoder(syntax).add_plugin("sclerobench", (__name__, decode.__name__))


def is_available(syntax: str) -> bool:
    return syntax in _DECODERS


def decode(frame: bytes, runner: Any) -> bytes:
    pixels = _DECODERS[runner.transfer_syntax](frame)
    if runner.pixel_representation and runner.transfer_syntax in uid.JPEGTransferSyntaxes:
        # JPEG has no sign, so the highest stored bit is spread over the unused ones.
        unused = 8 * pixels.itemsize - runner.bits_stored
        pixels = (pixels << unused).view(f"i{pixels.itemsize}") >> unused
    return bytes(pixels.astype(runner.pixel_dtype).tobytes())
