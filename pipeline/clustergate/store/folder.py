"""A store's objects as files in a folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clustergate.host.writing import write_atomically
from clustergate.model.errors import InputError, StoreError, UnreadableError


class Folder:
    def __init__(self, location: str) -> None:
        self._root = Path(location).expanduser().absolute()
        self.location = str(self._root)

    def names(self, folder: str) -> list[str]:
        with self._explained("list", folder), suppress(FileNotFoundError):
            return os.listdir(self._root / folder)  # noqa: PTH208 - paths cost ten times more
        return []

    def get(self, key: str) -> bytes | None:
        with self._explained("read", key), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def create(self, key: str, data: bytes) -> bool:
        path = self._root / key
        with self._explained("write", key):
            _make_folder(path.parent)
            created = write_atomically(path, data, replace=False)
            _sync_folder(path.parent)
        return created

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            (self._root / key).unlink(missing_ok=True)

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self._root.is_file():
                raise InputError(
                    f"the store {self.location} is a file. Give --store a folder."
                ) from None
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            fix = (
                "Free some space and try again" if full else "Check the folder and its permissions"
            )
            raise (UnreadableError if action == "read" else StoreError)(
                f"cannot {action} {key} in {self.location}: {error.strerror}. {fix}."
            ) from None


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    """Make a new name survive a power cut. Windows and some mounts cannot, and need not."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    finally:
        os.close(descriptor)
