"""Small immutable HDF5 files of named arrays, which either read back as written or are seen to be damaged."""

import io
import zlib
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from infosurf.files.writing import write_atomically

FORMAT = 2
Arrays = dict[str, np.ndarray]


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """The file is built in memory, because HDF5 itself crashes on a full disk."""
    image = io.BytesIO()
    # The v110 format checksums its metadata; fletcher32 does the same for the data.
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=bool(array.size), track_times=False)
        file.attrs["format"], file.attrs["crc32"] = FORMAT, _checksum(arrays)
    write_atomically(path, image.getvalue())


def read_arrays(path: Path) -> Arrays | None:
    """The arrays, or None if the file is missing or damaged. HDF5 takes no lock, which NFS may refuse."""
    try:
        image = io.BytesIO(path.read_bytes())
    except FileNotFoundError:
        return None
    try:
        with h5py.File(image, "r") as file:
            arrays = {name: dataset[()] for name, dataset in file.items()}
            # A zeroed page passes fletcher32, and a missing dataset passes every check but this.
            return arrays if file.attrs["crc32"] == _checksum(arrays) else None
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError):
        return None


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), zlib.crc32(name.encode(), checksum))
    return checksum
