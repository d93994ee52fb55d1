"""Results on an S3 server on loopback."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import pytest
from moto.server import ThreadedMotoServer
from typer.testing import CliRunner

from benchmark.cli import app
from benchmark.results.storage import Storage
from graphs.errors import UserError
from tests.benchmark.cluster.driving import SMALL, write_suite

KEY, SECRET, OTHER_KEY, OTHER_SECRET = CREDENTIALS = "AKIAINTHEURI", "uriSecret42", "AKIAINTHEENV", "envSecret42"


@pytest.fixture
def store(monkeypatch):
    """A client, and the query that leads a URI to its server."""
    for name in [name for name in os.environ if name.startswith("AWS_") or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    settings = {"ACCESS_KEY_ID": OTHER_KEY, "SECRET_ACCESS_KEY": OTHER_SECRET, "DEFAULT_REGION": "us-east-1"}
    for name, value in (settings | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"127.0.0.1:{server.get_host_and_port()[1]}"
    client = boto3.client("s3", endpoint_url=f"http://{endpoint}")
    client.create_bucket(Bucket="lab")
    yield client, f"?scheme=http&endpoint_override={endpoint}&region=us-east-1"
    server.stop()


def test_every_command_works_on_s3_and_shows_no_credentials(store, start, tmp_path):
    client, query = store
    with_keys, without = f"s3://{KEY}:{SECRET}@lab/run{query}", f"s3://lab/run{query}"
    with TemporaryDirectory() as logs:  # a short path, for Ray's sockets
        env = os.environ | {"RAY_TMPDIR": logs}
        texts = [start("run", write_suite(tmp_path, SMALL), "--out", with_keys, env=env).ends()]
        assert "1 run, 0 reused" in texts[0]
        logged = [file.read_text(errors="replace") for file in Path(logs).glob("**/logs/**/*") if file.is_file()]
    assert logged

    def says(*arguments):
        texts.append(CliRunner().invoke(app, list(arguments), catch_exceptions=False).output)
        return texts[-1]

    more = str(write_suite(tmp_path, SMALL | {"budgets": [1, 2]}))
    assert "1 run, 1 reused" in says("run", more, "--in-process", "--out", without)
    assert "2 cells: 2 done" in says("status", with_keys)
    assert "6 rows replayed; 0 disagreements" in says("verify", with_keys)
    cell = client.list_objects(Bucket="lab", Prefix="run/results/")["Contents"][-1]["Key"]
    client.put_object(Bucket="lab", Key=cell, Body=b"")  # what an interrupted upload leaves
    assert "random" in says("leaderboard", with_keys)
    assert "1 run, 1 reused" in says("run", more, "--in-process", "--out", with_keys)

    for entry in client.list_objects(Bucket="lab")["Contents"]:
        texts += [entry["Key"], client.get_object(Bucket="lab", Key=entry["Key"])["Body"].read().decode("latin-1")]
    assert not [secret for secret in CREDENTIALS for text in texts + logged if secret in text]


@pytest.mark.parametrize("uri", ["s3://{}:{}@absent/run", "s33://{}:a/b?{}@lab/run"])
def test_errors_show_no_credentials(store, uri):
    with pytest.raises(UserError, match=r"cannot \w+ s3+://(absent|lab)/run") as caught:
        Storage(uri.format(KEY, SECRET) + store[1]).write("file", b"content")
    assert KEY not in str(caught.value) and SECRET not in str(caught.value)
