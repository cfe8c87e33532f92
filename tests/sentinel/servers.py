"""A loopback HTTP server that plays a metrics endpoint or a webhook."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        with suppress(OSError):
            if callable(self.server.body):
                self.server.body(self)
            else:
                self.answer(self.server.status, self.server.body)

    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers))
        status = self.server.statuses.pop(0) if self.server.statuses else self.server.status
        if status == 200:
            self.server.posts.append(payload)
        with suppress(OSError):
            if callable(self.server.body):
                self.server.body(self)
            self.answer(status, b"" if callable(self.server.body) else self.server.body, self.server.headers)

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`body` is bytes, or a function of the handler. POSTs are answered from `statuses`, then with `status`."""

    def __init__(self, body=b"", status=200, tls=None, address=("127.0.0.1", 0)):
        super().__init__(address, Handler)
        self.body, self.status, self.statuses, self.headers = body, status, [], {}
        self.requests, self.posts = [], []
        self.closing = threading.Event()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
