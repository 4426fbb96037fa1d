"""An OpenAI-compatible server on loopback whose every reply, good or bad, is scripted."""

import json
import multiprocessing
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    content: object = ""
    finish: str = "stop"
    usage: bool = True
    extra: dict = field(default_factory=dict)
    breaks: str = ""  # "error" or "close": how a stream ends half way


@dataclass
class Fail:
    status: int
    message: str = "failed"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Stall:
    how: str  # "drop", "hang", "drip" or "html"


def prompt_of(body):
    return "\n".join(str(message["content"]) for message in body["messages"])


def is_critic(body):
    return "is_satisfactory" in body["messages"][0]["content"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *args):
        pass

    def handle(self):
        self.server.connections += 1
        with suppress(OSError, ValueError):
            super().handle()

    def finish(self):
        with suppress(OSError):
            super().finish()

    def send(self, status, data, kind="application/json", headers=()):
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(data),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.next(body)
        if isinstance(reply, Fail):
            error = {"error": {"message": reply.message, "code": reply.code}}
            self.send(reply.status, json.dumps(error).encode(), headers=reply.headers)
        elif isinstance(reply, Stall):
            self.stall(reply.how)
        else:
            self.complete(body, reply if isinstance(reply, Say) else Say(reply))

    def stall(self, how):
        self.close_connection = True
        if how == "html":
            self.send(200, b"<html>Bad gateway</html>", "text/html")
        elif how == "hang":
            self.server.closing.wait(30)
        elif how == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")
            for _ in range(600):
                self.wfile.write(b" ")
                self.wfile.flush()
                if self.server.closing.wait(0.05):
                    break

    def complete(self, body, say):
        content, finish = say.content, say.finish
        content = json.dumps(content) if isinstance(content, dict) else content
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        if limit and len(content) > 4 * limit:
            content, finish = content[: 4 * limit], "length"
        counts = {
            "prompt_tokens": len(prompt_of(body)) // 4,
            "completion_tokens": len(content) // 4,
        }
        usage = {"usage": {**counts, "total_tokens": sum(counts.values())}} if say.usage else {}
        head = {"id": "stub", "object": "chat.completion", "created": 0, "model": body["model"]}
        message = {"role": "assistant", "content": content, **say.extra}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            self.send(200, json.dumps({**head, "choices": [choice], **usage}).encode())
            return
        parts = [content[:3], content[3:]] if isinstance(content, str) else [content]
        events = [
            {**head, "choices": [{"index": 0, "delta": message | {"content": p}}]} for p in parts
        ]
        if say.breaks:
            events[1:] = [{"error": {"message": "upstream died"}}] * (say.breaks == "error")
        else:
            events.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
            events.append({**head, "choices": [], **usage})
        lines = [*map(json.dumps, events), *["[DONE]"] * (not say.breaks)]
        self.send(200, "".join(f"data: {line}\n\n" for line in lines).encode(), "text/event-stream")


class Stub(ThreadingHTTPServer):
    """Gives `replies` in order, then repeats the last. A reply may be a function of the request."""

    request_queue_size = 512

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.closing, self.lock, self.connections = threading.Event(), threading.Lock(), 0
        self.script(*replies)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self.replies, self.requests = replies, []

    def next(self, body):
        with self.lock:
            reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
            self.requests.append(body)
        return reply(body) if callable(reply) else reply

    def __exit__(self, *args):
        self.closing.set()
        self.shutdown()
        self.server_close()


def _serve(reply, delay, pipe):
    def answer(body):
        stub.requests.clear()
        time.sleep(delay)
        return reply(body)

    stub = Stub(answer)
    pipe.send(stub.url)
    pipe.recv()


@contextmanager
def in_own_process(reply, delay=0.0):
    """The URL of a stub that does not share the measured process's interpreter."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_serve, args=(reply, delay, theirs)
    )
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()
        process.join()
