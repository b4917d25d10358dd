"""A store's objects in an S3 bucket."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from clustergate.model.errors import InputError, StoreError

if TYPE_CHECKING:
    from obstore.store import S3Store

# Each setting's variables, in the order in which AWS's own tools prefer them.
_SETTINGS = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "access_key_id": ("AWS_ACCESS_KEY_ID",),
    "secret_access_key": ("AWS_SECRET_ACCESS_KEY",),
}
_RETRIES = 5
_REQUEST_TIMEOUT = timedelta(minutes=10)


class Bucket:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix
        self.location = f"s3://{bucket}/{prefix}".rstrip("/")

    def names(self, folder: str) -> list[str]:
        with self._explained("list", folder):
            listing = self._client.list_with_delimiter(folder)
        return [item["path"].rpartition("/")[2] for item in listing["objects"]]

    def get(self, key: str) -> bytes | None:
        with self._explained("read", key), suppress(FileNotFoundError):
            return self._client.get(key).bytes().to_bytes()
        return None

    def create(self, key: str, data: bytes) -> bool:
        with self._explained("write", key):
            client = self._client
            from obstore.exceptions import AlreadyExistsError

            with suppress(AlreadyExistsError):
                client.put(key, data, mode="create")
                return True
        # A request that was stored but not acknowledged is sent again, and then meets itself.
        if (stored := self.get(key)) is None:
            raise StoreError(f"cannot write {key} in {self.location}: a write conflict. Try again.")
        return stored == data

    def delete(self, key: str) -> None:
        with self._explained("delete", key), suppress(FileNotFoundError):
            self._client.delete(key)

    @cached_property
    def _client(self) -> "S3Store":
        try:
            from obstore.store import S3Store
        except ImportError:
            raise InputError(
                f"the store {self.location} needs the `s3` extra. "
                "Install it with: pip install obstore"
            ) from None
        settings: dict[str, Any] = {
            setting: value
            for setting, variables in _SETTINGS.items()
            if (value := next(filter(None, map(os.environ.get, variables)), None))
        }
        return S3Store(
            self._bucket,
            prefix=self._prefix or None,
            client_options={
                "allow_http": settings.get("endpoint", "").startswith("http://"),
                "timeout": _REQUEST_TIMEOUT,
            },
            retry_config={"max_retries": _RETRIES},
            **settings,
        )

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (InputError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A malformed endpoint or key makes the client panic.
            raise StoreError(
                f"cannot {action} {key} in {self.location}: {_cause(error)}. Check the bucket, and "
                "AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None


def _cause(error: BaseException) -> str:
    """Only S3's code, since the library's text repeats the endpoint and the server's the key id."""
    text = str(error)
    if code := re.search(r"<Code>([A-Z][a-z][A-Za-z]{1,60})</Code>", text):
        return f"S3 answered {code[1]}"
    if status := re.search(r"status code: (\d{3})", text):
        return f"S3 answered with status {status[1]}"
    return "no answer from S3"
