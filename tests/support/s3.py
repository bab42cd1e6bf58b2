"""A real S3 server, MinIO, on loopback."""

import os
import secrets
import subprocess

import urllib3

from scripts.localcluster.programs import program
from tests.support.api import wait_until
from tests.support.operator_process import free_port

BUCKET = "archive"


class S3Server:
    """`env` has a client's endpoint and keys. With keys in its environment, a client asks no metadata service."""

    def __init__(self, folder):
        self.folder = folder
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"s3://{BUCKET}/hopsjobs"
        self.env = {
            "AWS_ENDPOINT": f"http://{self.address}",
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ENDPOINT_URL_S3": f"http://{self.address}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": f"id{secrets.token_hex(6)}",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }

    def __enter__(self):
        # MinIO takes a folder that it finds on its disk for a bucket.
        (self.folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
        settings = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.env["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.env["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CI_CD": "on",  # It then reserves far less memory.
        }
        command = [program("minio"), "server", "--quiet", "--address", self.address, self.folder / "data"]
        log = self.folder / "minio.log"
        with log.open("wb") as file:
            self.process = subprocess.Popen(command, env=settings, stdout=file, stderr=file)
        try:
            wait_until(self._is_ready, "MinIO to start", 120, log.read_text)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "minio.log").read_text()
        try:
            return urllib3.request("GET", f"http://{self.address}/minio/health/cluster", retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False
