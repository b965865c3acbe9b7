"""A link on loopback that a test can cut."""

import contextlib
import socket
import threading
import time
from urllib.parse import urlsplit


class Proxy:
    """Forwards connections at `url` to a coordinator, at most at `bytes_per_second` each way."""

    def __init__(self, target, bytes_per_second=None):
        self.target, self.rate = ("127.0.0.1", urlsplit(target).port), bytes_per_second
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"tls+tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        self.connections, self.dead, self.is_down = [], set(), False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                if self.is_down:
                    self.connections.append((near,))
                    continue
                pair = (near, socket.create_connection(self.target))
                self.connections.append(pair)
                for source, sink in pair, pair[::-1]:
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.forward, args=(pair, source, sink), daemon=True).start()

    def forward(self, pair, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and pair not in self.dead:
                sink.sendall(data)
                if self.rate:
                    time.sleep(len(data) / self.rate)
        if pair not in self.dead:
            self.end(pair)

    @staticmethod
    def end(pair):
        for side in pair:
            with contextlib.suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)

    def cut(self, connections=None):
        """From now on these carry nothing, not even their end. By default it is all, and new ones too until `mend`."""
        self.is_down = connections is None
        self.dead.update(connections or self.connections)

    def mend(self):
        """Those who dialed meanwhile are turned away, which spares them the wait."""
        self.is_down = False
        for unanswered in [each for each in self.connections if len(each) == 1]:
            self.end(unanswered)

    def close(self):
        self.end([self.listener])
        self.listener.close()
        for pair in self.connections:
            self.end(pair)
            for side in pair:
                side.close()
