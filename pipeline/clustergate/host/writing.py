"""Writes a file whole or not at all."""

import errno
import os
from pathlib import Path

_NO_HARD_LINKS = (errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def write_atomically(path: Path, data: bytes, *, replace: bool) -> bool:
    """Publish a synced draft under `path`. False where a file is there and may not be replaced."""
    draft = path.with_name(f".clustergate-{os.urandom(8).hex()}.tmp")
    file = draft.open("xb")
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return bool(draft.replace(path)) if replace else _publish_first(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _publish_first(draft: Path, path: Path) -> bool:
    """A hard link, unlike a rename, fails when another writer came first."""
    try:
        path.hardlink_to(draft)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if path.exists():
            return False
        draft.rename(path)
    return True
