"""A server that sends whatever bytes a test wants, for what the simulator is too well-behaved to do."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def http(body, status=200, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [
        f"HTTP/1.1 {status} X",
        f"Content-Length: {len(data)}",
        *(f"{k.replace('_', '-')}: {v}" for k, v in headers.items()),
    ]
    return "\r\n".join([*lines, "", ""]).encode() + data


def completion(text="OK", **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {
        "model": "gpt-4o",
        "choices": [choice],
        "usage": {"prompt_tokens": 20, "completion_tokens": 1},
        **fields,
    }


@contextmanager
def raw_server(respond, models=("gpt-4o",)):
    """`respond(request)` gives the bytes for each POST, or an iterable of pieces. GETs see a catalogue."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            server.requests.append(self)
            if models is None:
                return self.send(respond(self))
            listed = self.path.partition("?")[0].endswith("/models")
            return self.send(http({"data": [{"id": name} for name in models]}) if listed else http(b"", 404))

        def do_POST(self):
            self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(self)
            self.send(respond(self))

        def send(self, pieces):
            with suppress(OSError):
                self.wfile.writelines([pieces] if isinstance(pieces, bytes) else pieces)

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *args):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
