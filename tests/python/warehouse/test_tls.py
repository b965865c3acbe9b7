"""Encrypted connections and client certificates, on a server of their own."""

import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psycopg
import pytest
from watching import wait_until

from nohassle.sql import Session

SCRIPT = Path(__file__).parents[3] / "deploy/postgres.sh"


def run(*command):
    """Without the variables that load a sanitizer."""
    return subprocess.run(["env", "-u", "LD_PRELOAD", *command], check=True, capture_output=True, text=True).stdout


def certify(folder, name):
    """Gives the paths of a certificate that signs itself, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    run(*request.split(), "-subj", f"/CN={name}", "-out", certificate, "-keyout", key)
    return certificate, key


@pytest.fixture
def server(tmp_path):
    """Admits only the holder of a certificate. Gives its address and the settings that reach it."""
    folder = Path(tempfile.gettempdir()) / f"nohassle-tls-{secrets.token_hex(6)}"
    try:
        url = run(SCRIPT, "start", folder).strip()
        data = folder / "data"
        own, client = certify(tmp_path, "127.0.0.1"), certify(tmp_path, "nohassle")
        for source, name in [(own[0], "server.crt"), (own[1], "server.key"), (client[0], "clients.crt")]:
            shutil.chown(shutil.copy(source, data / name), data.stat().st_uid)
        with psycopg.connect(url, autocommit=True) as admin:
            (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 cert\n")
            admin.execute("ALTER SYSTEM SET ssl_ca_file = 'clients.crt'")
            admin.execute("ALTER SYSTEM SET ssl = on")
            admin.execute("SELECT pg_reload_conf()")
            wait_until(lambda: admin.execute("SHOW ssl").fetchone() == ("on",))
        settings = {"sslmode": "verify-full", "sslrootcert": own[0], "sslcert": client[0], "sslkey": client[1]}
        yield f"postgresql://nohassle@127.0.0.1:{urlsplit(url).port}/postgres", settings
    finally:
        run(SCRIPT, "stop", folder)


def test_certificates_reach_workers_and_are_checked(server, fails):
    address, settings = server

    def connect(**changes):
        return Session(warehouse=f"{address}?{urlencode({**settings, **changes})}", workers=1, pushdown="never")

    for mode in ["require", "verify-full"]:
        with connect(sslmode=mode) as spark:
            spark.table("orders").write.mode("overwrite").saveAsTable("copied")
            assert spark.table("copied").count() == 20000
    for changes, reason in [
        ({"sslrootcert": settings["sslcert"]}, "certificate verify failed"),
        ({"host": "localhost", "hostaddr": "127.0.0.1"}, "does not match host name"),
        ({"sslcert": "absent"}, "requires a valid client certificate"),
        ({"sslmode": "disable"}, "no encryption"),
    ]:
        with connect(**changes) as spark, fails("WAREHOUSE_[A-Z_]+", match=reason):
            spark.table("orders")
