"""A loopback proxy that makes a real S3 server misbehave."""

import http.client
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = server.fault(self.command, self.path)
        self.close_connection = True
        if fault == "silent":
            server.stopped.wait()
            return
        status, headers, answer = 503, {}, _SLOW_DOWN
        if fault != "throttle":
            upstream = http.client.HTTPConnection(server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            status, headers, answer = reply.status, dict(reply.getheaders()), reply.read()
            upstream.close()
        if fault == "lose the answer":
            return
        self.send_response_only(status)
        headers.pop("Transfer-Encoding", None)
        for name, value in (headers | {"Content-Length": len(answer), "Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        if fault == "drip":
            for byte in answer:
                self.wfile.write(bytes([byte]))
                if server.stopped.wait(0.5):
                    return
        else:
            self.wfile.write(answer[: len(answer) // 2] if fault == "cut off" and status == 200 else answer)

    do_GET = do_PUT = do_DELETE = relay

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


@contextmanager
def faulty(upstream, fault):
    """The address of a proxy. `fault(method, path)` names what goes wrong with a request, or None."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.upstream, server.fault, server.stopped = urlsplit(upstream).netloc, fault, threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.stopped.set()
        server.shutdown()
        server.server_close()
