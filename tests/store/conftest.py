import logging
import os
import secrets
from http.client import HTTPConnection

import pytest

from clustergate.store.runs import open_store


@pytest.fixture(scope="session")
def moto_port():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def bucket(moto_port, monkeypatch):
    """A new bucket's address. The endpoint, region and keys are set, so no client looks further."""
    for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{moto_port}")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-key-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    name = f"evals-{secrets.token_hex(4)}"
    connection = HTTPConnection("127.0.0.1", moto_port)
    connection.request("PUT", f"/{name}")
    assert connection.getresponse().status == 200
    connection.close()
    return f"s3://{name}/team a"


@pytest.fixture
def store():
    return open_store(None)


@pytest.fixture(params=["folder", "s3"])
def any_store(request):
    return open_store(request.getfixturevalue("bucket") if request.param == "s3" else None)
