"""Tells a fault of one stored file from a fault of the whole store."""

from clustergate.model.errors import StoreError


class UnreadableError(StoreError):
    """One file is damaged, locked or too new. Work on other runs may go on."""


def is_outage(error: BaseException) -> bool:
    """Whether the store itself has failed, so that no further run is worth trying."""
    return isinstance(error, StoreError) and not isinstance(error, UnreadableError)
