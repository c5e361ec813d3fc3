"""Plain data in one file, written atomically and read without pickle.

The file is a zip of `content.json` and the `.npy` arrays that it refers to.
"""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

# What reading a truncated, altered or foreign file can raise.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_archive(path: Path, content: Any) -> None:
    """Write nested dicts and lists of JSON values and numeric arrays."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Cannot store a {type(value).__name__}.")
        return {"$array": arrays.setdefault(id(value), (f"{len(arrays)}.npy", value))[0]}

    text = json.dumps(content, default=refer)
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("content.json", text)
        for name, array in arrays.values():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_archive(path: Path) -> Any:
    """Read what `write_archive` wrote. Damage raises one of `DAMAGE`: zip checksums all parts."""
    with zipfile.ZipFile(path) as archive:

        def resolve(item: dict[str, Any]) -> Any:
            if item.keys() != {"$array"}:
                return item
            with archive.open(item["$array"]) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is compared at the end of the part
                return array

        return json.loads(archive.read("content.json"), object_hook=resolve)
