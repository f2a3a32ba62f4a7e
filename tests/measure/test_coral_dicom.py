"""DICOM as other scanners and archives write it."""

import shutil
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from sclerobench.datasets.simulators.cores import write_dicom
from sclerobench.measure.coral.dicom import find_series, read_frames
from sclerobench.measure.coral.slices import list_slices, read_pages
from sclerobench.measure.inputs import find_images

VOXELS = np.random.default_rng(0).integers(-1024, 2000, (6, 16, 24)).astype(np.int16)
ENCODERS = {
    uid.JPEGLosslessSV1: lambda x, bits: imagecodecs.ljpeg_encode(x, bitspersample=bits),
    uid.JPEGLSLossless: lambda x, bits: imagecodecs.jpegls_encode(x),
}


def written(folder, change=None, prefix="IM"):
    files = [folder / f"{prefix}{number}" for number in range(len(VOXELS))]
    write_dicom(VOXELS, 0.3, 0.5, files)
    for number, file in enumerate(files if change else []):
        data = pydicom.dcmread(file)
        change(data, number)
        data.save_as(file)
    return files


def only_scan(folder):
    (series,) = find_series(sorted(path for path in folder.rglob("*") if path.is_file()))
    assert series.fault is None
    return np.array(list(read_pages(series.frames))), series.voxel


def item(**values):
    data = pydicom.Dataset()
    data.update(values)
    return [data]


def compress(data, frames, syntax):
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encapsulate([ENCODERS[syntax](x, data.BitsStored) for x in frames])
    data["PixelData"].VR = "OB"


@pytest.mark.parametrize(
    "form", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless"]
)
def test_files_of_other_encoders_give_the_plain_pixels(form):
    samples = Path(pydicom.__file__).parent / "data" / "test_files"
    (pixels,) = read_frames(samples / f"MR_small_{form}.dcm", [0])
    assert (pixels == pydicom.dcmread(samples / "MR_small.dcm").pixel_array).all()


@pytest.mark.parametrize(
    ("syntax", "bits"),
    [(uid.JPEGLosslessSV1, 16), (uid.JPEGLosslessSV1, 12), (uid.JPEGLSLossless, 16)],
)
def test_compressed_signed_values_keep_their_sign(tmp_path, syntax, bits):
    def change(data, number):
        data.set_pixel_data(VOXELS[number], "MONOCHROME2", bits)
        data.RescaleIntercept = 0
        compress(data, [VOXELS[number].view(np.uint16) & (2**bits - 1)], syntax)

    written(tmp_path, change)
    assert (only_scan(tmp_path)[0] == VOXELS).all()


@pytest.mark.parametrize("syntax", [None, uid.JPEGLosslessSV1, uid.DeflatedExplicitVRLittleEndian])
@pytest.mark.parametrize("enhanced", [True, False])
def test_one_file_may_hold_the_whole_scan(tmp_path, enhanced, syntax):
    data, stored = pydicom.dcmread(written(tmp_path / "a")[0]), (VOXELS + 2048).astype(np.uint16)
    data.set_pixel_data(stored, "MONOCHROME2", 16)
    if enhanced:
        data.SharedFunctionalGroupsSequence = item(
            PixelMeasuresSequence=item(PixelSpacing=data.PixelSpacing),
            PlaneOrientationSequence=item(ImageOrientationPatient=data.ImageOrientationPatient),
            PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-2048),
        )
        data.PerFrameFunctionalGroupsSequence = [
            item(PlanePositionSequence=item(ImagePositionPatient=[0, 0, -number / 2]))[0]
            for number in range(len(VOXELS))
        ]
        del data.PixelSpacing, data.RescaleIntercept, data.ImagePositionPatient
    else:
        data.SpacingBetweenSlices = 0.5
    if syntax in ENCODERS:
        compress(data, stored, syntax)
    elif syntax:
        data.file_meta.TransferSyntaxUID = syntax
    (tmp_path / "b").mkdir()
    data.save_as(file := tmp_path / "b" / "scan.dcm", enforce_file_format=True)
    voxels, voxel = only_scan(file.parent)
    assert (voxels == VOXELS).all()
    assert voxel == (0.3, 0.3, 0.5)
    assert (np.array(list(read_frames(file, [4, 1]))) == VOXELS[[4, 1]]).all()


@pytest.mark.parametrize("step", [0.5, -0.5])
def test_slices_may_lie_in_any_plane_and_run_either_way(tmp_path, step):
    def change(data, number):
        data.ImageOrientationPatient = [0, 1, 0, 0.6, 0, 0.8]
        data.ImagePositionPatient = [round(x * number * step, 3) for x in (0.8, 0, -0.6)]
        data.SliceThickness, data.PixelSpacing = 1, [0.4, 0.3]

    written(tmp_path, change)
    voxels, voxel = only_scan(tmp_path)
    assert (voxels == VOXELS).all()
    assert voxel == (0.3, 0.4, 0.5)


def test_a_tilted_gantry_is_refused(tmp_path):
    def change(data, number):
        data.ImageOrientationPatient = [1, 0, 0, 0, 0.96, 0.28]

    assert "tilted gantry" in find_series(written(tmp_path, change))[0].fault


def test_scouts_and_dose_sheets_are_skipped(tmp_path):
    first, *_ = written(tmp_path)
    scout, sheet = pydicom.dcmread(first), pydicom.dcmread(first)
    scout.ImageType = ["ORIGINAL", "PRIMARY", "LOCALIZER"]
    scout.save_as(tmp_path / "scout")
    sheet.SeriesInstanceUID = uid.generate_uid()
    del sheet.ImagePositionPatient, sheet.PixelSpacing
    sheet.save_as(tmp_path / "sheet")
    assert (only_scan(tmp_path)[0] == VOXELS).all()


def test_a_series_that_is_spread_over_folders_is_one_scan(tmp_path):
    (tmp_path / "b").mkdir()
    for file in written(tmp_path / "a")[4:]:
        shutil.move(file, tmp_path / "b")
    assert (only_scan(tmp_path)[0] == VOXELS).all()


def test_series_in_one_folder_and_copies_in_another_stay_apart(tmp_path):
    for prefix, number in (("soft", 2), ("bone", 3), ("again", 3)):
        written(tmp_path / "a", lambda data, _, n=number: data.update({"SeriesNumber": n}), prefix)
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns("[ab]*"))
    slices = list_slices(find_images([tmp_path], lambda _: True), slab=6, one_stack=False)
    names = {each.scan.id for each in slices}
    assert names == {"a_series2", "a_series3-1", "a_series3-2", "b"}
    assert not any(each.fault for each in slices)
