"""A folder and S3 behind one small interface."""

import re
from pathlib import Path

from egf_batch.grid.errors import InputError
from egf_batch.store.base import Blob, Store
from egf_batch.store.folder import FolderStore

__all__ = ["Blob", "Store", "open_store"]


def open_store(address: str) -> Store:
    if address.lower().startswith("s3://"):
        from egf_batch.store.s3 import S3Store  # boto3 is slow to import

        bucket, _, prefix = address[len("s3://") :].partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket):  # not quoted: it may hold keys
            raise InputError("The store's address names no bucket. Write s3://bucket/prefix, with keys in AWS_* only.")
        return S3Store(bucket, prefix.strip("/"))
    if "://" in address:
        raise InputError("The store's address has an unknown scheme. Give a folder or s3://bucket/prefix.")
    return FolderStore(Path(address).expanduser())
