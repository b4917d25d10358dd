"""Zip archives, whose members may be compressed with Zstandard."""

import zipfile
import zlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import zstandard

from clustergate.read import limits
from clustergate.read.files import Source, check_expansion, damaged, unknown_format
from clustergate.read.formats.registry import read_as
from clustergate.read.table import Table

_ZSTANDARD = 93
_FAULTS = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError)


class Archive:
    """Unpacks members itself: `zipfile` stops at the first of a member's Zstandard frames."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._zip = file, zipfile.ZipFile(file)
        self._zstandard = zstandard.ZstdDecompressor()
        # Where a name repeats, the last member wins.
        self.members = {member.filename: member for member in self._zip.infolist()}
        self._next = dict(pairwise(member.header_offset for member in self._zip.infolist()))
        sizes = [member.file_size for member in self.members.values()]
        check_expansion(sum(sizes), path, limits.ZIP)
        check_expansion(max(sizes, default=0), path, limits.ZIP_MEMBER)

    def read(self, name: str) -> bytes:
        member = self.members[name]
        # A member usually ends where the next begins, and taking it from there halves the time
        # of a log of many small ones.
        self._file.seek(max(0, self._next.get(member.header_offset, 0) - member.compress_size))
        with suppress(*_FAULTS):
            return self._unpacked(self._file.read(member.compress_size), member)
        packed = zipfile.ZipInfo(member.orig_filename)
        packed.header_offset = member.header_offset
        packed.file_size = packed.compress_size = member.compress_size
        return self._unpacked(self._zip.read(packed), member)

    def _unpacked(self, data: bytes, member: zipfile.ZipInfo) -> bytes:
        """No more is unpacked than the size that passed the limit."""
        if member.compress_type == _ZSTANDARD:
            reader = self._zstandard.stream_reader(data, read_across_frames=True)
            data = reader.read(member.file_size + 1)
        elif member.compress_type == zipfile.ZIP_DEFLATED:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, member.file_size + 1)
        if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
            raise zipfile.BadZipFile(f"{member.filename!r} fails its checksum")
        return data


def read(start: bytes, source: Source) -> Table:
    try:
        with source.path.open("rb") as file:
            if table := read_as("zip", Archive(file, source.path), source):
                return table
    except (*_FAULTS, NotImplementedError, UnicodeDecodeError, EOFError) as error:
        raise damaged(source.path, error) from None
    raise unknown_format(source.path)
