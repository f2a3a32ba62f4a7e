"""DICOM series: their slices in order, the size of a voxel, and grey values after rescaling."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import MAX_PIXELS, Voxel
from sclerobench.core.progress import notify, track

_TAGS = (
    *("SeriesInstanceUID", "SeriesNumber", "InstanceNumber", "ImageType", "Rows", "Columns"),
    *("PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient", "NumberOfFrames"),
    *("SpacingBetweenSlices", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
)
_NOT_SLICES = {"LOCALIZER", "SCREEN SAVE", "DOSE_INFO", "CT_SOM5 PROT"}
"""What scanners call their scout views and their sheets of doses."""
_UNEVEN = 0.25
"""How far a step between slices may be from the usual one, as a share of it. Positions are
rounded in the files."""


class Frame(NamedTuple):
    path: Path
    number: int
    """Within its file, which may hold many."""
    instance: int | None
    position: tuple[float, ...]
    layout: tuple[tuple[float, ...], ...]
    """Size, pixel spacing and orientation, which the slices of one scan share."""
    step: float | None

    def __str__(self) -> str:
        return self.path.name + (f" (frame {self.number + 1})" if self.number else "")


class Series(NamedTuple):
    number: str
    frames: list[Frame]
    voxel: Voxel | None = None
    fault: str | None = None
    """Why it cannot be measured."""


def is_dicom(path: Path) -> bool:
    """By its first bytes, since scanners give these files any suffix, or none."""
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"
    except OSError:
        return False


def find_series(files: Sequence[Path]) -> list[Series]:
    """The files, sorted into series by what they state. Their names play no part."""
    groups: dict[tuple[str, str], list[Frame]] = defaultdict(list)
    damaged: dict[Path, Series] = {}
    skipped = []
    for path in track(files, "Reading DICOM headers"):
        try:
            with _opened(path, stop_before_pixels=True, specific_tags=list(_TAGS)) as header:
                if "Rows" not in header and "SeriesInstanceUID" not in header:
                    _require_listing(header)
                if "Rows" not in header or _NOT_SLICES.intersection(header.get("ImageType") or ()):
                    skipped.append(path.name)
                    continue
                names = (str(header.get(tag) or "") for tag in _TAGS[:2])
                groups[next(names), next(names)] += _frames(path, header)
        except InputError as error:
            damaged[path.parent] = Series(
                "", [Frame(path, 0, None, (), (), None)], None, str(error)
            )
    found = [_series(key[1], part) for key, frames in groups.items() for part in _scans(frames)]
    # A lone picture with no place, beside a scan, is the scanner's report on that scan.
    scanned = {x.frames[0].path.parent for x in found if x.frames[1:] and x.frames[0].position}
    whole = []
    for series in found:
        first, *others = series.frames
        if not (others or first.position or series.voxel) and first.path.parent in scanned:
            skipped.append(first.path.name)
        # Nothing tells which series of its folder a damaged file belongs to.
        elif not any(frame.path.parent in damaged for frame in series.frames):
            whole.append(series)
    if skipped:
        notify(f"Skipped {counted(len(skipped), 'DICOM file')} with no slice: {some_of(skipped)}.")
    return [*whole, *damaged.values()]


def read_frames(path: Path, numbers: Sequence[int]) -> Iterator[Array]:
    """In the scanner's own units, which are usually Hounsfield units."""
    from pydicom.pixels.utils import iter_pixels

    from sclerobench.measure.coral import dicom_jpeg

    dicom_jpeg.register()
    with _opened(path, defer_size="4 MB") as data:
        if data.Rows * data.Columns > MAX_PIXELS or data.get("SamplesPerPixel", 1) != 1:
            raise InputError(f"{path.name} is in colour or too large, so it is not a CT slice.")
        count = int(data.get("NumberOfFrames") or 1)
        # Given a path, pydicom holds one frame at a time, and not the whole scan.
        source = data if count == 1 or data.file_meta.TransferSyntaxUID.is_deflated else path
        frames = iter_pixels(source, indices=None if [*numbers] == [*range(count)] else numbers)
        for number, stored in zip(numbers, frames, strict=True):
            scaling = _group(data, number, "PixelValueTransformationSequence")
            pixels = stored.astype(np.float32)
            pixels *= float(scaling.get("RescaleSlope") or 1)
            pixels += float(scaling.get("RescaleIntercept") or 0)
            # An X-ray film may count from white. CT numbers rise with density however shown.
            from_white = data.PhotometricInterpretation == "MONOCHROME1"
            yield -pixels if from_white and data.get("Modality") != "CT" else pixels


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    import pydicom

    try:
        with warnings.catch_warnings():
            # Scanners break small rules of the standard, such as the length of a name.
            warnings.simplefilter("ignore")
            yield pydicom.dcmread(path, **options)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # Each decoder has errors of its own, and a damaged header can raise any.
        if isinstance(error, RuntimeError) and "plugins" in str(error):
            raise InputError(
                f"{path.name} could not be decompressed. Copy it again, or export the scan "
                "without compression."
            ) from error
        raise InputError(f"{path.name} is not a readable DICOM file ({error}).") from error


def _require_listing(header: Any) -> None:
    """A file that names no series is the list of a disc's contents, or else is cut short."""
    from pydicom.uid import MediaStorageDirectoryStorage

    if header.file_meta.get("MediaStorageSOPClassUID") != MediaStorageDirectoryStorage:
        raise ValueError("it is truncated")


def _group(data: Any, number: int, name: str) -> Any:
    """A file of many frames keeps their facts in groups. Others keep them at the top."""
    own = data.get("PerFrameFunctionalGroupsSequence", [])[number : number + 1]
    groups = [*own, *data.get("SharedFunctionalGroupsSequence", [])]
    return next((group[name][0] for group in groups if name in group), data)


def _frames(path: Path, header: Any) -> Iterator[Frame]:
    def numbers(group: Any, tag: str) -> tuple[float, ...]:
        return tuple(map(float, group.get(tag) or ()))

    count, instance = int(header.get("NumberOfFrames") or 1), header.get("InstanceNumber")
    for number in range(count):
        measures = _group(header, number, "PixelMeasuresSequence")
        turn = numbers(
            _group(header, number, "PlaneOrientationSequence"), "ImageOrientationPatient"
        )
        place = numbers(_group(header, number, "PlanePositionSequence"), "ImagePositionPatient")
        if count > 1 and "PerFrameFunctionalGroupsSequence" not in header:
            place = ()  # It is the first frame's alone.
        step = measures.get("SpacingBetweenSlices")
        layout = ((header.Rows, header.Columns), numbers(measures, "PixelSpacing"), turn)
        order = number + 1 if count > 1 else None if instance is None else int(instance)
        yield Frame(path, number, order, place, layout, abs(float(step)) if step else None)


def _scans(frames: list[Frame]) -> list[list[Frame]]:
    """A disc may spread a series over folders. Folders that repeat its places are other scans."""
    folders: dict[Path, list[Frame]] = defaultdict(list)
    for frame in frames:
        folders[frame.path.parent].append(frame)
    places = [{frame.position for frame in each} for each in folders.values()]
    is_one = sum(map(len, places)) == len(set().union(*places))
    is_one &= len({frame.instance for frame in frames}) == len(frames)
    return [frames] if is_one else list(folders.values())


def _series(number: str, frames: list[Frame]) -> Series:
    try:
        frames, between = _in_order(frames)
    except InputError as error:
        return Series(number, frames, None, str(error))
    spacing = frames[0].layout[1]
    # The standard gives the distance between rows first.
    known = len(spacing) == 2 and min(spacing) > 0
    return Series(number, frames, Voxel(spacing[1], spacing[0], between) if known else None)


def _in_order(frames: list[Frame]) -> tuple[list[Frame], float | None]:
    """The slices by their position, and the distance from one to the next."""
    first = frames[0]
    usual = np.concatenate(first.layout)
    for frame in frames:
        own = np.concatenate(frame.layout)
        if own.shape != usual.shape or not np.allclose(own, usual, atol=1e-3):
            raise InputError(f"{frame} and {first} differ in size, pixel spacing or orientation.")
    if len(frames) == 1:
        return frames, None
    instances = np.array([frame.instance for frame in frames], dtype=float)
    has_places = len(first.layout[2]) == 6 and all(len(each.position) == 3 for each in frames)
    if not has_places and np.isnan(instances).any():
        raise InputError(f"{first} and its series state neither positions nor slice numbers.")
    places = _places(frames) if has_places else instances
    # From the scanner's first slice to its last, as viewers show a series.
    order = np.argsort(places, kind="stable")
    order = order[::-1] if (np.diff(instances[order]) < 0).all() else order
    frames, steps = [frames[index] for index in order], np.abs(np.diff(places[order]))
    _require_even(frames, steps, float(np.median(steps)) if has_places else 1)
    return frames, round(float(steps.mean()), 6) if has_places else first.step


def _places(frames: list[Frame]) -> Floats:
    """Millimetres along the line that is square to the slices."""
    along_rows, along_columns = np.reshape(frames[0].layout[2], (2, 3))
    axes = np.array([np.cross(along_rows, along_columns), along_rows, along_columns])
    places: Floats = np.array([frame.position for frame in frames]) @ axes.T
    length, *drift = np.ptp(places, axis=0)
    if max(drift) > 0.02 * length + 0.5:
        raise InputError(
            f"The series of {frames[0]} was scanned with a tilted gantry, so its slices are "
            "skewed. Export it again with the tilt corrected."
        )
    return places[:, 0]


def _require_even(frames: list[Frame], steps: Floats, usual: float) -> None:
    if steps.min() <= _UNEVEN * usual:
        at = int(steps.argmin())
        raise InputError(f"{frames[at]} and {frames[at + 1]} are the same slice. Remove one.")
    for at in np.flatnonzero(np.abs(steps / usual - 1) > _UNEVEN)[:1]:
        before, after, missing = frames[at], frames[at + 1], round(steps[at] / usual) - 1
        if missing < 1:
            raise InputError(f"The distance between slices changes from {before} to {after}.")
        numbers = f", after slice number {before.instance}" if before.instance is not None else ""
        raise InputError(
            f"The series lacks {counted(missing, 'slice')} between {before} and {after}{numbers}. "
            "Copy the whole series again."
        )
