"""Servers on loopback, started here. Nothing in these tests can reach another address."""

import logging
import os
import threading
import uuid

import pytest
from storage.servers import S3, FaultyFiles

SECRET = "dummy/secret+key"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("seensaid.base.drivers.FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def s3_server():
    pytest.importorskip("s3fs")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "ACCESS_KEY_ID": "dummy-key-id",
            "SECRET_ACCESS_KEY": SECRET,
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
            "DEFAULT_REGION": "us-east-1",
            "MAX_ATTEMPTS": "1",
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        pytest.importorskip("moto")
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = S3()
        patch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server
        server.stop()


@pytest.fixture
def s3(s3_server):
    """With a new bucket, at `s3.root`."""
    s3_server.start_test(uuid.uuid4().hex)
    return s3_server


@pytest.fixture
def web(tmp_path):
    """Serves `tmp_path / "web"`."""
    pytest.importorskip("aiohttp")
    server = FaultyFiles(tmp_path / "web")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
