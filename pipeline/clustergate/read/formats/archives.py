"""Zip archives, whose members may be compressed with Zstandard."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import zstandard

from clustergate.read import limits
from clustergate.read.files import check_expansion, damaged

_ZSTANDARD = 93
# A member's local header, of which only the lengths of its name and extra field are needed.
_LOCAL_HEADER = struct.Struct("<26xHH")


class Archive:
    """Reads members itself, since `zipfile` knows Zstandard only from Python 3.14."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        self._zstandard = zstandard.ZstdDecompressor()
        with zipfile.ZipFile(file) as directory:
            # Where a name repeats, the last member wins.
            self.members = {member.filename: member for member in directory.infolist()}
        sizes = [member.file_size for member in self.members.values()]
        check_expansion(sum(sizes), path, limits.ZIP)
        check_expansion(max(sizes, default=0), path, limits.ZIP_MEMBER)

    def read(self, name: str) -> bytes:
        """A member's bytes. No more is unpacked than the size that passed the limit."""
        member = self.members[name]
        self._file.seek(member.header_offset)
        self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), 1)
        data = self._file.read(member.compress_size)
        if member.compress_type == _ZSTANDARD:
            reader = self._zstandard.stream_reader(data, read_across_frames=True)
            data = reader.read(member.file_size + 1)
        elif member.compress_type == zipfile.ZIP_DEFLATED:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, member.file_size + 1)
        if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
            raise damaged(self._path, f"{name!r} fails its checksum")
        return data


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    faults = (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError, struct.error)
    try:
        with path.open("rb") as file:
            yield Archive(file, path)
    except (*faults, zlib.error, zstandard.ZstdError) as error:
        raise damaged(path, error) from None
