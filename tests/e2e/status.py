"""The HTTP server of a test's coordinator."""

import http.client
import json
import ssl
from pathlib import Path
from urllib.parse import urlsplit


class Status:
    """Starts a coordinator with a page, and reads its link as a person would."""

    def __init__(self, cluster, *options, address=0):
        self.state = cluster.logs / "state"
        self.coordinator = cluster.start_coordinator("--state", self.state, "--http", address, *options)
        self.link = Path(cluster.wait_for(self.coordinator, r"is in (\S+)\)")[1]).read_text().strip()
        self.url, self.token = self.link.split("#token=")
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port
        self.authority = cluster.credentials / "ca.pem"

    def request(self, path, method="GET", **headers):
        """With the token, unless the headers replace it. The response has a `text`."""
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        try:
            connection.connect()
            if self.url.startswith("https"):
                context = ssl.create_default_context(cafile=self.authority)
                context.hostname_checks_common_name = False  # Nor does Prometheus.
                connection.sock = context.wrap_socket(connection.sock, server_hostname="nohassle")
            connection.request(method, path, headers={"Authorization": f"Bearer {self.token}", **headers})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def json(self, path):
        return json.loads(self.request(path).text)

    def server_pids(self):
        tasks = Path(f"/proc/{self.coordinator.pid}/task")
        return [int(pid) for children in tasks.glob("*/children") for pid in children.read_text().split()]
