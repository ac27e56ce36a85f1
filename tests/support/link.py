"""A relay in front of a port on loopback, which can be slowed, cut and taken down."""

import contextlib
import math
import socket
import threading
import time


class Link:
    def __init__(self, port):
        # Bytes so far, from the server and to it.
        self.bytes = {"down": 0, "up": 0}
        # The connection is cut each time that `bytes` passes one of these.
        self.cuts = {"down": [], "up": []}
        self.bytes_per_second = math.inf
        # While true, new connections are closed at once.
        self.down = False
        # While true, the server is not told that a connection has ended.
        self.silent = False
        self._server_port = port
        self._lock = threading.RLock()
        self._connections = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        with self._lock:
            for connection in self._connections:
                self._end(*connection)

    def tell_server(self, number):
        """That the connection of that number has ended."""
        self._connections[number][1].shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.silent = False
        self.cut()

    def _end(self, client, server):
        for each in [client] if self.silent else [client, server]:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._server_port))
                with self._lock:
                    self._connections.append((client, server))
                for direction in ("up", "down"):
                    route = (client, server, direction)
                    threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _count(self, direction, size):
        with self._lock:
            self.bytes[direction] += size
            cuts = self.cuts[direction]
            if cuts and self.bytes[direction] > cuts[0]:
                del cuts[0]
                self.cut()

    def _carry(self, client, server, direction):
        source, sink = (client, server) if direction == "up" else (server, client)
        due = 0
        try:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self._count(direction, len(data))
                # A late wake-up is made good, but an idle link saves up no more than that.
                due = max(due, time.monotonic() - 0.1) + len(data) / self.bytes_per_second
                if (early := due - time.monotonic()) > 0:
                    time.sleep(early)
                sink.sendall(data)
            if not self.silent:
                sink.shutdown(socket.SHUT_WR)
        except OSError:
            self._end(client, server)
