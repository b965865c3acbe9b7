"""nh-coordinator --http: who gets in, the metrics, and clients that misbehave. browser/ tests the page itself."""

import contextlib
import os
import signal
import socket
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE_SECONDS, wait_until
from prometheus_client.parser import text_string_to_metric_families
from status import Status

PRIVATE_PATHS = ["/metrics", "/api/cluster", "/api/jobs/1"]


def metrics(status):
    response = status.request("/metrics")
    assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4")
    families = list(text_string_to_metric_families(response.text))
    assert all(family.type in ("counter", "gauge") and family.documentation for family in families)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([name.removeprefix("nohassle_"), *labels.values()]): value for name, labels, value, *_ in samples}


def refusal(nhctl, *options, status=1):
    """In a network of its own, so that nothing is exposed if it does listen."""
    command = [BUILD / "bin/nh-coordinator", "--listen", f"ipc://{nhctl.temporary}/socket", "--state", "state"]
    return nhctl("-n" if os.geteuid() == 0 else "-rn", *command, *options, program="unshare", status=status).stderr


def test_only_the_token_lets_in(tls_cluster):
    status = Status(tls_cluster)
    token = status.token
    assert status.url.startswith("http://127.0.0.1:")
    wrong = ["", "Bearer", token, f"Basic {token}", f"Bearer {token[:-1]}", f"Bearer {token}0", "Bearer " + token * 9]
    for path in PRIVATE_PATHS:
        assert status.request(path, Authorization=f"bearer  {token}").status == 200
        assert {status.request(path, Authorization=header).status for header in wrong} == {401}
        assert status.request(f"{path}?token={token}", Authorization="", Cookie=f"token={token}").status == 401

    for host in "localhost", "LOCALHOST:9", "127.0.0.1", "[::1]:9":
        assert status.request("/", Host=host).status == 200
    for host in "example.test", "localhost.example.test:80", "127.0.0.1.example.test", "localhost:80@example.test", "":
        assert {status.request(path, Host=host).status for path in ["/", *PRIVATE_PATHS]} == {403}

    page = status.request("/", Authorization="")
    assert page.getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'self';")
    assert status.request("/", "HEAD").getheader("Content-Length") == page.getheader("Content-Length")
    assert {status.request("/api/jobs/1", method).status for method in ("POST", "PUT", "DELETE")} == {405}
    for path in "/http-token", "/../state/http-token", "/api/jobs/", "/api/jobs/-1", "/api/jobs/" + "9" * 99:
        assert status.request(path).status == 404

    assert {file.stat().st_mode & 0o777 for file in status.state.glob("http-*")} == {0o600}
    (server,) = status.server_pids()
    shown = [Path(f"/proc/{pid}/{part}") for pid in (server, status.coordinator.pid) for part in ("cmdline", "environ")]
    assert not any(token.encode() in file.read_bytes() for file in [*shown, status.coordinator.log])

    tls_cluster.kill(status.coordinator)
    wait_until(lambda: server not in tls_cluster.nhctl.processes())
    assert Status(tls_cluster, address=status.address[1]).link == status.link


def test_metrics_count_jobs_and_gain_no_series(nhctl, tls_cluster):
    status = Status(tls_cluster)
    before = metrics(status)
    assert (before["workers"], before["jobs_submitted_total"]) == (0, 0)
    tls_cluster.start_worker("--threads", 2, "--memory", "256M")
    tls_cluster.kill(tls_cluster.start_worker())
    wait_until(lambda: metrics(status)["workers_lost_total"] == 1)
    nhctl("sql", "SELECT id FROM range(5)")
    nhctl.fails("sql", "SELECT 1 DIV id FROM range(5)")
    expected = {
        "workers": 1,
        "worker_slots": 2,
        "worker_memory_bytes": 2**28,
        "jobs_running": 0,
        "jobs_submitted_total": 2,
        "jobs_ended_total done": 1,
        "jobs_ended_total failed": 1,
        "tasks_ended_total failed": 1,
        "task_output_rows_total": 5,
    }
    wait_until(lambda: metrics(status)["jobs_running"] == 0)
    after = metrics(status)
    assert after.keys() == before.keys()
    assert {name: after[name] for name in expected} == expected
    assert [job["state"] for job in status.json("/api/cluster")["jobs"]] == ["done", "failed"]
    assert status.json("/api/jobs/2")["job"]["error"]["condition"] == "DIVIDE_BY_ZERO"
    assert status.json("/api/jobs/3")["job"] is None


@pytest.mark.parametrize("own", [False, True])
def test_tls(nhctl, tls_cluster, own):
    folder = nhctl.work / "own"
    nhctl("cluster", "init", folder)
    options = ["--http-certificate", folder / "cert.pem", "--http-key", folder / "key.pem"]
    status = Status(tls_cluster, *options) if own else Status(tls_cluster, address="https://localhost:0")
    status.authority = folder / "ca.pem" if own else status.authority
    assert status.url.startswith("https://")
    tls_cluster.start_worker()
    nhctl("sql", " UNION ALL ".join(f"SELECT max(id + {i}) FROM range(99999) GROUP BY id % 2" for i in range(40)))
    assert len(status.request("/api/jobs/1", Host="box1:8443").text) > 2**14  # More than one of TLS's records.
    assert status.request("/metrics", Authorization="").status == 401
    status.url = "http://"
    with pytest.raises(ConnectionError):
        status.request("/")


def test_what_would_be_unsafe_is_refused(nhctl, credentials):
    for address in "*:0", "0.0.0.0:0", "[::]:0":
        assert "needs a certificate" in refusal(nhctl, "--http", address)
    assert "in clear" in refusal(nhctl, "--http", "http://*:0", "--credentials", credentials, status=2)
    for address in "", "web", "65536", "::1:80", "ftp://localhost:80":
        assert "needs a port" in refusal(nhctl, "--http", address, status=2)
    certificate = ["--http-certificate", credentials / "cert.pem"]
    assert "need each other" in refusal(nhctl, "--http", 0, *certificate, status=2)
    nhctl("cluster", "init", "other")
    assert "not a certificate and its key" in refusal(nhctl, "--http", 0, *certificate, "--http-key", "other/key.pem")

    token = nhctl.work / nhctl.write("state/http-token", "short\n")
    token.chmod(0o644)
    assert "chmod 600" in refusal(nhctl, "--http", 0)
    token.chmod(0o600)
    assert "must be one line" in refusal(nhctl, "--http", 0)


def test_a_port_in_use(nhctl):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        options = ["--listen", f"ipc://{nhctl.temporary}/socket", "--http", port]
        message = nhctl(*options, program=BUILD / "bin/nh-coordinator", status=1).stderr
    assert f"127.0.0.1:{port}" in message and "in use" in message


def is_dropped(connection):
    with contextlib.suppress(ConnectionError):
        while connection.recv(65536):
            pass
    return True


def test_bad_clients_hold_up_neither_jobs_nor_the_page(nhctl, tls_cluster):
    status = Status(tls_cluster)
    tls_cluster.start_worker()
    with contextlib.ExitStack() as stack:

        def send(data):
            connection = stack.enter_context(socket.create_connection(status.address, PATIENCE_SECONDS))
            with contextlib.suppress(ConnectionError):
                connection.sendall(data)
            return connection

        headers = b"".join(b"x%d: y\r\n" % i for i in range(20000))
        for data in b"\0\xff\r\n", b"GET /" + b"a" * 99999, b"GET / HTTP/1.1\r\n" + headers, b"GET / HTTP/9\r\n\r\n":
            assert is_dropped(send(data))
        idle = [send(b"GET / HT") for _ in range(300)]
        assert nhctl("sql", "--format", "csv", "SELECT 7 AS n").stdout == "n\n7\n"
        assert is_dropped(idle[0])
        wait_until(lambda: answers(status))

    (server,) = status.server_pids()
    os.kill(server, signal.SIGSTOP)
    nhctl("sql", "SELECT 1")
    os.kill(server, signal.SIGKILL)
    tls_cluster.wait_for(status.coordinator, "another has started")
    assert metrics(status)["jobs_submitted_total"] == 2


def answers(status):
    with contextlib.suppress(ConnectionError):
        return status.request("/metrics").status == 200
