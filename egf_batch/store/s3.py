"""A store in an S3 bucket. Address, region and keys come from boto3's own AWS_* settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.store.base import PARALLEL_REQUESTS, Blob

# A dead or silent server costs a request at most about a minute.
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=15,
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

    def address(self, key: str = "") -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def get(self, key: str) -> Blob | None:
        with self._explained():
            try:
                answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except self._client.exceptions.NoSuchKey:
                return None
            return Blob(answer["Body"].read(), answer["ETag"])

    def put(self, key: str, data: bytes) -> None:
        with self._explained():
            self._put(key, data)

    def put_if(self, key: str, data: bytes, tag: str | None) -> bool:
        with self._explained():
            try:
                self._put(key, data, **({"IfMatch": tag} if tag else {"IfNoneMatch": "*"}))
            except exceptions.ClientError as error:
                if error.response["Error"]["Code"] in _LOST_RACE:
                    return False
                raise
            return True

    def list(self, prefix: str) -> list[str]:
        with self._explained():
            paginator = self._client.get_paginator("list_objects_v2")
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix)
            return sorted(item["Key"].removeprefix(self._prefix) for page in pages for item in page.get("Contents", []))

    def delete(self, key: str) -> None:
        with self._explained():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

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
            code, status = error.response["Error"]["Code"], error.response["ResponseMetadata"]["HTTPStatusCode"]
            if code == "NoSuchBucket":
                raise InputError(f"The bucket {self._bucket} does not exist. Create it, or mend --store.") from None
            if status in {408, 429} or (status >= 500 and status != 501) or code in _PASSING_CODES:
                raise TemporaryError(f"{where} is not available ({code}). Run again later.") from None
            remedy = _KEYS_REMEDY if status in {401, 403} else "Check --store, AWS_ENDPOINT_URL and AWS_REGION."
            raise InputError(f"{where} refused the request ({code}). {remedy}") from None
        except _PASSING_FAULTS as error:
            remedy = "Check the network and AWS_ENDPOINT_URL, then run again."
            raise TemporaryError(f"Cannot reach {where} ({type(error).__name__}). {remedy}") from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise InputError(f"No keys were found for {where}. {_KEYS_REMEDY}") from None
        except exceptions.BotoCoreError as error:
            remedy = "Check the bucket's name and the AWS_* settings."
            raise InputError(f"Cannot use {where} ({type(error).__name__}). {remedy}") from None
