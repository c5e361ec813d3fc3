"""Turning a text file, gzipped or not, into UTF-8."""

import codecs
import gzip
from pathlib import Path

import charset_normalizer

from stabilize.errors import InputError

_BINARY_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x89HDF", b"\x93NUMPY")
_SAMPLE_BYTES = 500_000


def utf8_content(path: Path, encoding: str | None, notes: list[str]) -> bytes:
    """Read a file as UTF-8 bytes. What is UTF-8 already is left for the parser to validate."""
    raw = path.read_bytes()
    if raw.startswith(b"\x1f\x8b"):
        raw = gzip.decompress(raw)
    if raw.startswith(_BINARY_SIGNATURES):
        raise InputError(f"'{path}' is not text. Give it its format's extension, such as .xlsx.")
    if encoding is None:
        match = charset_normalizer.from_bytes(
            _sample(raw), cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
        if match is None:
            raise InputError(
                f"'{path}' is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
                "encoding with --encoding."
            )
        encoding = match.encoding
        if encoding == "cp1252" and not raw.isascii():
            notes.append("Read as Windows-1252. If names look garbled, give --encoding.")
    try:
        if codecs.lookup(encoding).name != "utf-8":
            raw = raw.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8 or cp1252.") from error
    # pandas would cut a field short at a NUL.
    return raw.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")


def _sample(raw: bytes) -> bytes:
    """Take the first stretch that is more than ASCII, ending between two characters."""
    starts = range(0, len(raw), _SAMPLE_BYTES)
    start = next((at for at in starts if not raw[at : at + _SAMPLE_BYTES].isascii()), 0)
    end = start + _SAMPLE_BYTES
    while not raw[end - 2 : end].isascii():
        end += 2
    return raw[start:end]
