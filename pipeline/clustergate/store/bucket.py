"""A store's objects in an S3 bucket."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.error import HTTPError
from urllib.request import urlopen

from clustergate.model.errors import InputError, StoreError, UnreadableError
from clustergate.store.s3_requests import cause, send

if TYPE_CHECKING:
    from obstore.store import S3Store

_Answer = TypeVar("_Answer")
# Each setting's variables, in the order in which AWS's own tools prefer them.
_SETTINGS = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "access_key_id": ("AWS_ACCESS_KEY_ID",),
    "secret_access_key": ("AWS_SECRET_ACCESS_KEY",),
}
_STALL_SECONDS = 20.0
# S3 is silent until an upload ends, so each of these bytes adds a second to the time it may take.
_SLOWEST_BYTES_A_SECOND = 250_000
_WRONG_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed")


class Bucket:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix
        self.location = f"s3://{bucket}/{prefix}".rstrip("/")

    def names(self, folder: str) -> list[str]:
        listing = self._ask("list", folder, lambda: self._client.list_with_delimiter(folder))
        return [item["path"].rpartition("/")[2] for item in listing["objects"]]

    def get(self, key: str) -> bytes | None:
        return self._ask(
            "read", key, lambda: _if_present(lambda: self._client.get(key).bytes().to_bytes())
        )

    def create(self, key: str, data: bytes) -> bool:
        def put() -> bool:
            from obstore.exceptions import AlreadyExistsError

            seconds = len(data) // _SLOWEST_BYTES_A_SECOND
            client = self._connect(seconds) if seconds > _STALL_SECONDS / 4 else self._client
            try:
                client.put(key, data, mode="create")
            except AlreadyExistsError as error:
                if "status code: 409" in str(error):  # The other writer may yet fail.
                    raise
                return False
            return True

        # A request that was stored but not acknowledged is sent again, and then meets itself.
        return self._ask("write", key, put) or self.get(key) == data

    def delete(self, key: str) -> None:
        self._ask("delete", key, lambda: _if_present(lambda: self._client.delete(key)))

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return {"region": "us-east-1"} | {
            setting: value
            for setting, variables in _SETTINGS.items()
            if (value := next(filter(None, map(os.environ.get, variables)), None))
        }

    @cached_property
    def _client(self) -> "S3Store":
        return self._connect(0)

    def _connect(self, upload_seconds: int) -> "S3Store":
        from obstore.store import S3Store

        return S3Store(
            self._bucket,
            prefix=self._prefix or None,
            client_options={
                "allow_http": self._settings.get("endpoint", "").startswith("http://"),
                "read_timeout": timedelta(seconds=_STALL_SECONDS + upload_seconds),
                "timeout": timedelta(days=1),
            },
            retry_config={"max_retries": 0},  # It would not repeat all that `send` does.
            **self._settings,
        )

    def _ask(self, action: str, key: str, request: Callable[[], _Answer]) -> _Answer:
        try:
            return send(request)
        except ImportError:
            raise InputError(
                f"the store {self.location} needs the `s3` extra. "
                "Install it with: pip install obstore"
            ) from None
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A malformed endpoint or key makes the client panic.
            code = cause(error)
        failure = f"cannot {action} {key} in {self.location}"
        if code == "InvalidObjectState":
            raise UnreadableError(f"{failure}: it is archived. Restore it first.")
        if code in _WRONG_REGION:
            raise StoreError(
                f"{failure}: the bucket is not in the region {self._settings['region']}. "
                f"Set AWS_REGION to {self._own_region() or 'the region of the bucket'}."
            )
        raise StoreError(
            f"{failure}: {f'S3 answered {code}' if code else 'no answer from S3'}. Check the "
            "bucket, and AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )

    def _own_region(self) -> str | None:
        """S3 tells anyone a bucket's region, in a header that the client does not pass on."""
        default = f"https://s3.{self._settings['region']}.amazonaws.com"
        address = f"{self._settings.get('endpoint', default).rstrip('/')}/{self._bucket}?max-keys=0"
        with suppress(Exception):
            try:
                answer = urlopen(address, timeout=5)
            except HTTPError as refusal:
                answer = refusal
            with answer:
                region: str = answer.headers.get("x-amz-bucket-region", "")
            return region if re.fullmatch("[a-z0-9-]{1,40}", region) else None
        return None


def _if_present(request: Callable[[], _Answer]) -> _Answer | None:
    try:
        return request()
    except FileNotFoundError as error:
        if cause(error) == "NoSuchBucket":
            raise
        return None
