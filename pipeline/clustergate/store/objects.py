"""The four operations that a store needs from a folder or a bucket, and which one a user means."""

import os
import re
from typing import Protocol

from clustergate.model.errors import InputError, quoted
from clustergate.store.folder import Folder

DEFAULT_LOCATION = ".clustergate"
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_S3_URL = re.compile(r"s3://([\w.-]+)(?:/([^?#@]*))?", re.IGNORECASE)


class Objects(Protocol):
    """Immutable bytes under keys such as `manifests/x.json`. Failures raise `StoreError`."""

    # Absolute, so that it means the same to a worker in another folder. Never holds a credential.
    location: str

    def names(self, folder: str) -> list[str]:
        """The names directly inside `folder`, in no order. An absent folder is empty."""

    def get(self, key: str) -> bytes | None:
        """None when there is no such key."""

    def create(self, key: str, data: bytes) -> bool:
        """Publish all of `data` durably, or none of it. False when the key is taken."""

    def delete(self, key: str) -> None:
        """An absent key is no error."""


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def refuse_url(source: str) -> None:
    """The message leaves the address out, since it may hold a password."""
    if is_url(source):
        raise InputError(
            "a source cannot be a URL. Download the file first, or name a stored run and give "
            "--store s3://BUCKET/PREFIX."
        )


def open_objects(location: str | None) -> Objects:
    """Nothing is read, written or connected to until an operation needs it."""
    if location is None:
        location = os.environ.get("CLUSTERGATE_STORE") or DEFAULT_LOCATION
    if not location:
        raise InputError("--store is empty. Give a folder or s3://BUCKET/PREFIX.")
    if not (url := _URL.match(location)):
        return Folder(location)
    # The address is never repeated in these messages, since it may hold a password.
    if url[1].lower() != "s3":
        raise InputError(
            f"a store cannot be at a {quoted(url[1])} address. Give a folder or s3://BUCKET/PREFIX."
        )
    if not (parts := _S3_URL.fullmatch(location)):
        raise InputError(
            "write the store as s3://BUCKET/PREFIX, with no user, password, port or query. "
            "Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead."
        )
    from clustergate.store.bucket import Bucket

    return Bucket(parts[1], (parts[2] or "").strip("/"))
