"""Real servers on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

MINIO_KEYS = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret"}

# Bound but never listening: connections are refused, and no other program can take the port.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
CLOSED_URL = f"http://127.0.0.1:{_closed.getsockname()[1]}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class MissingProgramError(Exception):
    """A test that meets this is skipped."""


def program(name):
    if path := shutil.which(name):
        return path
    raise MissingProgramError(f"{name} is not on PATH")


@contextmanager
def running(command, log, **options):
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


@contextmanager
def minio_server(folder):
    address = f"127.0.0.1:{free_port()}"
    user, password = MINIO_KEYS.values()
    quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    environment = os.environ | quiet | {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
    command = [program("minio"), "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"]
    with running(command, folder / "minio.log", env=environment):
        client = boto3.client(
            "s3",
            endpoint_url=f"http://{address}",
            aws_access_key_id=user,
            aws_secret_access_key=password,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        for _ in range(300):
            try:
                if not client.list_buckets()["Buckets"]:
                    client.create_bucket(Bucket="egf")
                client.put_object(Bucket="egf", Key="ready", Body=b"")
                break
            except (BotoCoreError, ClientError):
                time.sleep(0.2)
        else:
            raise RuntimeError((folder / "minio.log").read_text())
        yield f"http://{address}"
