"""A fake `vllm serve` that proxies requests to the fake chat server, and exits on `CRASH_STATUS`."""

import argparse
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CRASH_STATUS = 599


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.write_response(200, b'{"version": "0.0"}')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            url = f"{os.environ['FAKE_SERVER_URL']}/chat/completions"
            self.write_response(200, urllib.request.urlopen(url, body).read())
        except urllib.error.HTTPError as error:
            if error.code == CRASH_STATUS:
                print("RuntimeError: the engine crashed", flush=True)
                os._exit(1)
            self.write_response(error.code, error.read())

    def write_response(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--host")
    parser.add_argument("--port", type=int)
    parser.add_argument("--fail")
    options, _ = parser.parse_known_args()
    if options.fail:
        sys.exit(f"ValueError: {options.fail}")
    # Like vLLM, it has a worker process, and this one ignores SIGTERM.
    worker = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
    with open(os.environ["ENGINE_STARTS"], "a") as starts_file:  # noqa: PTH123
        start = {"pids": [os.getpid(), worker.pid], "argv": sys.argv[1:], "environment": dict(os.environ)}
        print(json.dumps(start), file=starts_file)
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer((options.host, options.port), Handler).serve_forever()
