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
        self._server_port = port
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._server_port))
                self._sockets += [client, server]
                for route in ((client, server, "up"), (server, client, "down")):
                    threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _carry(self, source, sink, direction):
        cuts = self.cuts[direction]
        due = 0
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self.bytes[direction] += len(data)
                if cuts and self.bytes[direction] > cuts[0]:
                    del cuts[0]
                    self.cut()
                # A late wake-up is made good, but an idle link saves up no more than that.
                due = max(due, time.monotonic() - 0.1) + len(data) / self.bytes_per_second
                if (early := due - time.monotonic()) > 0:
                    time.sleep(early)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
