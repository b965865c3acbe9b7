"""Hosts on one bridge. This runs in the namespaces that run.sh made, whose end removes all that is made here."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path("/run/cluster")
# The same path on every host, with that host's own files.
HERE = ROOT / "here"
BRIDGE_ADDRESS = "10.7.0.254"
FIREWALL = """table ip test {
    set unheard { type ipv4_addr; }
    chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}"""


def run(*command):
    subprocess.run([str(word) for word in command], check=True)


def configure(program, *lines):
    subprocess.run([*program.split(), "-batch", "-"], input="\n".join(lines), text=True, check=True)


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    holder: subprocess.Popen  # Keeps its mount namespace.

    @property
    def disk(self):
        """Where the test sees what the host has in HERE."""
        return ROOT / self.name

    @property
    def wrapper(self):
        """Becomes the command that follows it, on this host."""
        return ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", f"--wdns={HERE}/work"]

    def stop_hearing(self, other):
        run(*self.wrapper, "nft", f"add element ip test unheard {{ {other.address} }}")

    def hear_all(self):
        run(*self.wrapper, "nft", "flush set ip test unheard")


def make_host(number):
    name, address = f"host{number}", f"10.7.0.{number}"
    configure(
        "ip",
        f"netns add {name}",
        f"link add {name} type veth peer name eth0 netns {name}",
        f"link set {name} master switch up",
    )
    configure(f"ip -netns {name}", f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
    # A slow link makes a small job last long enough to be struck, at no cost in CPU.
    configure(f"tc -netns {name}", "qdisc add dev eth0 root tbf rate 16mbit burst 64k latency 50ms")
    disk = ROOT / name
    run("mount", "--mkdir", "-t", "tmpfs", name, disk)
    for folder in "work", "tmp":
        (disk / folder).mkdir()
    # `ip netns exec` makes a mount namespace too.
    hold = f"mount --mkdir --bind {disk} {HERE} && echo ready && exec sleep infinity"
    holder = subprocess.Popen(["ip", "netns", "exec", name, "sh", "-c", hold], stdout=subprocess.PIPE)
    assert holder.stdout.readline(), f"{name} did not start"
    host = Host(name, address, holder)
    run(*host.wrapper, "nft", FIREWALL)
    return host


def make_hosts(count):
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    assert not links, "this is not a network of the test's own; use tests/cluster/run.sh"
    configure(
        "ip",
        "link set lo up",
        "link add name switch type bridge",
        f"address add {BRIDGE_ADDRESS}/24 dev switch",
        "link set dev switch up",
    )
    return [make_host(number) for number in range(1, count + 1)]
