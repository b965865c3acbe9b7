"""Clusters over TLS: credentials, refusals and addresses."""

import contextlib
import os
import shutil
import socket
import ssl
import stat
import struct
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import BUILD, PATIENCE_SECONDS, wait_until

# Each worker fetches from the other, and the result takes several messages.
SHUFFLE = "SELECT id % 50000 AS k, count(*), max(concat('row ', id)) FROM range(200000) GROUP BY k ORDER BY k"
MANY_TASKS = {"NH_SPLIT_BYTES": "200K"}
NHCTL = BUILD / "bin/nhctl"


def assert_gives_the_embedded_answer(nhctl, *wrapper):
    program, *arguments = *wrapper, NHCTL, "sql", "--format", "csv", SHUFFLE
    answer = nhctl(*arguments, program=program, env=MANY_TASKS).stdout
    assert answer == nhctl("sql", "--format", "csv", SHUFFLE, env={"NH_COORDINATOR": ""}).stdout


def what_workers_said(cluster):
    return "".join(worker.log.read_text() for worker in cluster.workers)


@pytest.fixture
def foreign(nhctl):
    """Another cluster's credentials."""
    nhctl("cluster", "init", "foreign")
    return nhctl.work / "foreign"


def connect(cluster):
    return socket.create_connection(("127.0.0.1", urlsplit(cluster.url).port), PATIENCE_SECONDS)


def shake_hands(cluster, credentials):
    context = ssl.create_default_context(cafile=cluster.credentials / "ca.pem")
    if credentials:
        context.load_cert_chain(credentials / "cert.pem", credentials / "key.pem")
    return context.wrap_socket(connect(cluster), server_hostname="nohassle")


def test_credentials_are_private_and_never_overwritten(nhctl):
    assert "copy the folder" in nhctl("cluster", "init", "keys/", umask=0).stdout
    folder = nhctl.work / "keys"
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}
    assert modes == {"keys": 0o700, "ca.pem": 0o600, "cert.pem": 0o600, "key.pem": 0o600}
    key = (folder / "key.pem").read_text()
    assert "never overwritten" in nhctl.fails("cluster", "init", "keys")
    assert (folder / "key.pem").read_text() == key
    assert "cluster init DIR" in nhctl("cluster", "init", status=2).stderr


def test_credentials_fill_an_empty_folder_in_place(nhctl):
    (nhctl.work / "volume").mkdir(0o755)
    (nhctl.work / "link").symlink_to("volume")
    nhctl("cluster", "init", "link/.")
    assert sorted(path.name for path in (nhctl.work / "volume").iterdir()) == ["ca.pem", "cert.pem", "key.pem"]
    assert stat.S_IMODE((nhctl.work / "volume").stat().st_mode) == 0o700
    assert "is in use" in nhctl.fails("cluster", "init", ".")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda ours, _: (ours / "key.pem").chmod(0o640), "other users have access to the key"),
        (lambda ours, _: (ours / "ca.pem").chmod(0o666), "other users can change"),
        (lambda ours, _: (ours / "cert.pem").unlink(), 'cert.pem": No such file'),
        (lambda ours, _: (ours / "cert.pem").write_text("hello"), "cert.pem is not a certificate"),
        (lambda ours, theirs: shutil.copy(theirs / "key.pem", ours), "key.pem is not the key of cert.pem"),
        (lambda ours, theirs: shutil.copy(theirs / "ca.pem", ours), "ca.pem does not vouch for cert.pem"),
    ],
)
def test_unsound_credentials_are_refused(nhctl, credentials, foreign, spoil, cause):
    spoil(foreign, credentials)
    options = ["--listen", "tls+tcp://127.0.0.1:0", "--credentials", foreign]
    assert cause in nhctl(*options, program=BUILD / "bin/nh-coordinator", status=1).stderr


def test_only_members_get_in(nhctl, tls_cluster, foreign):
    coordinator = tls_cluster.start(worker_options=["--threads", 3]).coordinator
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(connect(tls_cluster))
        stack.enter_context(connect(tls_cluster)).sendall(b"GET / HTTP/1.0\r\n\r\n")
        tls_cluster.wait_for(coordinator, "does not speak TLS")
        for credentials, cause in [(None, "showed no certificate"), (foreign, "another cluster's")]:
            with pytest.raises((ssl.SSLError, ConnectionError)):
                shake_hands(tls_cluster, credentials).close()
            tls_cluster.wait_for(coordinator, cause)
        assert "NH_CREDENTIALS" in nhctl.fails("sql", "SELECT 1", env={"NH_CREDENTIALS": ""})
        assert "another cluster's" in nhctl.fails("sql", "--credentials", foreign, "SELECT 1")
        worker = tls_cluster.start_worker("--credentials", foreign, wait=False)
        assert worker.wait(PATIENCE_SECONDS) == 1
        assert "another cluster's" in worker.log.read_text()
        assert_gives_the_embedded_answer(nhctl)
    assert "cannot reach" not in what_workers_said(tls_cluster)


def test_another_version_is_told_so(tls_cluster):
    tls_cluster.start_coordinator()
    with shake_hands(tls_cluster, tls_cluster.credentials) as line, line.makefile("rb") as replies:
        # NNG's greeting of a requester, and then a request with its length and id.
        request = struct.pack(">I8s24s24x", 1 << 31, b"nohassle", b"0.0.1/1")
        line.sendall(b"\0SP\0\0\x30\0\0" + struct.pack(">Q", len(request)) + request)
        (size,) = struct.unpack(">8xQ", replies.read(16))
        assert b"the other end is nohassle 0.0.1/1" in replies.read(size)


def test_a_worker_is_dialed_where_it_says(nhctl, tls_cluster):
    tls_cluster.start_coordinator()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        for _ in range(2):
            tls_cluster.start_worker("--listen", "tls+tcp://127.0.0.1:0", "--advertise", f"tls+tcp://localhost:{port}")
        assert_gives_the_embedded_answer(nhctl)
    assert f"cannot reach the worker at tls+tcp://localhost:{port}" in what_workers_said(tls_cluster)


@pytest.fixture
def two_hosts():
    """For each of two linked network namespaces, 10.77.0.N and fd77::N, the command that runs a program there."""
    holders, hosts = [], []
    is_root = os.geteuid() == 0
    try:
        for _ in range(2):
            make = [*hosts[0], "unshare", "-n"] if hosts else ["unshare", "-n" if is_root else "-rn"]
            holders.append(subprocess.Popen([*make, "cat"], stdin=subprocess.PIPE))
            wait_until(lambda: Path(f"/proc/{holders[-1].pid}/comm").read_text() == "cat\n")
            user = [] if is_root else ["-U", "--preserve-credentials"]
            hosts.append(["nsenter", "-t", str(holders[-1].pid), *user, "-n"])
        link = f"link add wire type veth peer name wire netns {holders[1].pid}\n"
        for n, host in enumerate(hosts, 1):
            addresses = f"addr add 10.77.0.{n}/24 dev wire\naddr add fd77::{n}/64 dev wire nodad\n"
            script = f"{link if n == 1 else ''}{addresses}link set lo up\nlink set wire up\n"
            subprocess.run([*host, "ip", "-batch", "-"], input=script, text=True, check=True)
        yield hosts
    finally:
        for holder in holders:
            holder.communicate()


@pytest.mark.parametrize("host", ["10.77.0.1", "[fd77::1]"])
def test_workers_find_each_other_even_beside_the_coordinator(nhctl, two_hosts, tls_cluster, host):
    first, second = two_hosts
    tls_cluster.start_coordinator(host="*", wrapper=first)
    nhctl.env["NH_COORDINATOR"] = tls_cluster.url = tls_cluster.listen.replace("*", host)
    tls_cluster.start_worker("--coordinator", tls_cluster.listen.replace("*", "localhost"), wrapper=first)
    tls_cluster.start_worker(wrapper=second)
    assert_gives_the_embedded_answer(nhctl, *second)
    assert "cannot reach" not in what_workers_said(tls_cluster)
