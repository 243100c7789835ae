"""A store in an S3 bucket. Address, region and keys come from boto3's own AWS_* settings."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any, TypeVar

import boto3
from botocore import exceptions
from botocore.config import Config
from botocore.parsers import ResponseParserError

from egf_batch.cpus import Pool
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.store.base import PARALLEL_REQUESTS, Blob

T = TypeVar("T")

# A silent server uses up the tries in under a minute. One that answers byte by byte meets the deadline.
DEADLINE_S = 60.0
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=2 * PARALLEL_REQUESTS,
)
_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}
_PASSING_CODES = {"RequestTimeout", "ExpiredToken", "OperationAborted", "IncompleteBody"}
_PASSING_FAULTS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.FlexibleChecksumError,
    exceptions.CredentialRetrievalError,
    ResponseParserError,  # a listing that was cut off
)
_KEYS_REMEDY = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the role and its bucket policy."


class S3Store:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        with self._explained():
            try:
                self._client = boto3.Session().client("s3", config=_CONFIG)
            except ValueError:
                raise InputError("The S3 endpoint is not a URL. Check AWS_ENDPOINT_URL.") from None

    def __reduce__(self) -> tuple[type["S3Store"], tuple[str, str]]:
        """Another process makes its own client."""
        return S3Store, (self._bucket, self._prefix.rstrip("/"))

    def address(self, key: str = "") -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def get(self, key: str) -> Blob | None:
        def request() -> Blob | None:
            try:
                answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except self._client.exceptions.NoSuchKey:
                return None
            return Blob(answer["Body"].read(), answer["ETag"])

        return self._ask(request)

    def put(self, key: str, data: bytes) -> None:
        self._ask(lambda: self._put(key, data))

    def put_if(self, key: str, data: bytes, tag: str | None) -> bool:
        def request() -> bool:
            try:
                self._put(key, data, **({"IfMatch": tag} if tag else {"IfNoneMatch": "*"}))
            except exceptions.ClientError as error:
                if error.response["Error"].get("Code") in _LOST_RACE:
                    return False
                raise
            return True

        return self._ask(request)

    def list(self, prefix: str) -> list[str]:
        paginator = self._client.get_paginator("list_objects_v2")
        pages, keys = iter(paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix)), []
        while page := self._ask(lambda: next(pages, None)):
            keys += [item["Key"].removeprefix(self._prefix) for item in page.get("Contents", [])]
        return sorted(keys)

    def delete(self, key: str) -> None:
        self._ask(lambda: self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key))

    def _ask(self, request: Callable[[], T]) -> T:
        """A request on a thread that can be left behind, since boto3's time-outs start again with every byte."""
        answer = Pool(1, daemon=True).submit(request)
        if not wait([answer], DEADLINE_S).done:
            raise TemporaryError(f"{self.address()} took over {DEADLINE_S:.0f} s for one request. Run again later.")
        with self._explained():
            return answer.result()

    def _put(self, key: str, data: bytes, **condition: Any) -> None:
        # With its type, a report opens in the browser straight from the bucket.
        types = {"html": "text/html; charset=utf-8", "json": "application/json", "csv": "text/csv; charset=utf-8"}
        content_type = types.get(key.rpartition(".")[2], "application/octet-stream")
        self._client.put_object(
            Bucket=self._bucket, Key=self._prefix + key, Body=data, ContentType=content_type, **condition
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        # Only codes and class names are shown: boto3's own texts can quote keys and endpoint passwords.
        where = self.address()
        try:
            yield
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response["Error"].get("Code") or f"HTTP {status}"
            if code == "NoSuchBucket":
                raise InputError(f"The bucket {self._bucket} does not exist. Create it, or mend --store.") from None
            if status in {408, 429} or (status >= 500 and status != 501) or code in _PASSING_CODES:
                raise TemporaryError(f"{where} is not available ({code}). Run again later.") from None
            remedy = _KEYS_REMEDY if status in {401, 403} else "Check --store, AWS_ENDPOINT_URL and AWS_DEFAULT_REGION."
            raise InputError(f"{where} refused the request ({code}). {remedy}") from None
        except _PASSING_FAULTS as error:
            remedy = "Check the network and AWS_ENDPOINT_URL, then run again."
            raise TemporaryError(f"Cannot reach {where} ({type(error).__name__}). {remedy}") from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise InputError(f"No keys were found for {where}. {_KEYS_REMEDY}") from None
        except exceptions.BotoCoreError as error:
            remedy = "Check the bucket's name and the AWS_* settings."
            raise InputError(f"Cannot use {where} ({type(error).__name__}). {remedy}") from None
