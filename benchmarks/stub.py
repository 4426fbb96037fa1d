"""A server on loopback whose every reply, good or bad, is scripted.

The path chooses the protocol: Chat Completions (Azure's too), Responses, Anthropic or Ollama.
"""

import json
import math
import multiprocessing
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    content: object = ""
    finish: str | None = "stop"
    usage: bool | dict = True  # a dict is laid over the counts
    extra: dict = field(default_factory=dict)
    breaks: str = ""  # "error" or "close": how a stream ends half way
    fingerprint: str | None = None
    # The likeliest first tokens with their probabilities, as pairs if a token comes twice.
    odds: dict | list | None = None


@dataclass
class Fail:
    status: int
    message: str = "failed"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: object = None  # in place of OpenAI's form


@dataclass
class Stall:
    how: str  # "drop", "hang", "drip" or "html"


def _turns(body):
    system = [body["system"]] if "system" in body else []
    return system + [turn["content"] for turn in body.get("messages") or body["input"]]


def prompt_of(body):
    return "\n".join(map(str, _turns(body)))


def is_critic(body):
    return "is_satisfactory" in _turns(body)[0]


def limit_of(body):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
    return next(filter(None, map((body | body.get("options", {})).get, names)), None)


def _logprobs(say):
    pairs = say.odds.items() if isinstance(say.odds, dict) else say.odds
    rivals = [{"token": token, "logprob": math.log(p)} for token, p in pairs]
    return [{**rivals[0], "top_logprobs": rivals}]


def _counts(body, say, read, written):
    counts = {read: len(prompt_of(body)) // 4, written: len(say.content) // 4}
    own = say.usage if isinstance(say.usage, dict) else {}
    return counts | {"total_tokens": sum(counts.values())} | own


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
        path = self.path.partition("?")[0]
        if path == "/api/show":
            facts = {"model_info": {"llama.context_length": self.server.trained_context}}
            self.send(200, json.dumps(facts).encode())
            return
        self.server.paths.append(path)
        reply = self.server.next(body)
        if isinstance(reply, Fail):
            error = reply.body or {"error": {"message": reply.message, "code": reply.code}}
            self.send(reply.status, json.dumps(error).encode(), headers=reply.headers)
        elif isinstance(reply, Stall):
            self.stall(reply.how)
        else:
            self.answer(path, body, reply if isinstance(reply, Say) else Say(reply))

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

    def answer(self, path, body, say):
        if isinstance(say.content, dict):
            say = replace(say, content=json.dumps(say.content))
        if (limit := limit_of(body)) and 0 < 4 * limit < len(say.content):
            say = replace(say, content=say.content[: 4 * limit], finish="length")
        protocols = {"messages": self.anthropic, "chat": self.ollama, "responses": self.respond}
        protocols.get(path.rpartition("/")[2], self.complete)(body, say)

    def send_events(self, events):
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send(200, "".join(lines).encode(), "text/event-stream")

    def anthropic(self, body, say):
        end = {"stop": "end_turn", "length": "max_tokens"}.get(say.finish, say.finish)
        usage = _counts(body, say, "input_tokens", "output_tokens")
        head = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
        block = {"type": "text", "text": say.content}
        if not body.get("stream"):
            blocks = say.extra.get("blocks", [block])
            whole = {**head, "content": blocks, "stop_reason": end, "usage": usage}
            self.send(200, json.dumps(whole).encode())
            return
        events = [
            {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block | {"text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": block | {"type": "text_delta"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": end}, "usage": usage},
            {"type": "message_stop"},
        ]
        if say.breaks:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
            events[3:] = [error] if say.breaks == "error" else []
        self.send_events(events)

    def ollama(self, body, say):
        head = {"model": body["model"], "message": {"role": "assistant", "content": ""}}
        counts = _counts(body, say, "prompt_eval_count", "eval_count")
        events = [
            {**head, "message": {"role": "assistant", "content": say.content}, "done": False},
            {**head, "done": True, "done_reason": say.finish, **counts},
        ]
        if say.odds and body.get("logprobs"):
            events[0]["logprobs"] = _logprobs(say)
        if say.breaks:
            events[1:] = [{"error": "the runner stopped"}] if say.breaks == "error" else []
        self.send(200, "\n".join(map(json.dumps, events)).encode(), "application/x-ndjson")

    def respond(self, body, say):
        status = "completed" if say.finish == "stop" else "incomplete"
        reason = {"length": "max_output_tokens"}.get(say.finish, say.finish)
        text = {"type": "output_text", "text": say.content, "annotations": []}
        head = {"id": "resp_1", "object": "response", "created_at": 0, "model": body["model"]}
        whole = head | {
            "status": status,
            "incomplete_details": None if say.finish == "stop" else {"reason": reason},
            "output": [{"type": "message", "id": "m", "role": "assistant", "content": [text]}],
            "usage": _counts(body, say, "input_tokens", "output_tokens"),
        }
        if not body.get("stream"):
            self.send(200, json.dumps(whole).encode())
            return
        place = {"item_id": "m", "output_index": 0, "content_index": 0}
        events = [
            {"type": "response.created", "response": {**head, "output": []}},
            {"type": "response.output_text.delta", "delta": say.content, **place},
            {"type": f"response.{status}", "response": whole},
        ]
        if say.breaks:
            error = {"type": "error", "code": "server_error", "message": "upstream died"}
            events[2:] = [error] if say.breaks == "error" else []
        self.send_events(events)

    def complete(self, body, say):
        content, finish = say.content, say.finish
        counts = _counts(body, say, "prompt_tokens", "completion_tokens")
        usage = {"usage": counts} if say.usage else {}
        head = {"id": "stub", "object": "chat.completion", "created": 0, "model": body["model"]}
        head["system_fingerprint"] = say.fingerprint
        message = {"role": "assistant", "content": content, **say.extra}
        odds = {"logprobs": {"content": _logprobs(say)}} if say.odds and "logprobs" in body else {}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish, **odds}
            self.send(200, json.dumps({**head, "choices": [choice], **usage}).encode())
            return
        parts = [content[:3], content[3:]] if isinstance(content, str) else [content]
        deltas = [message | {"content": parts[0]}, *({"content": part} for part in parts[1:])]
        events = [{**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        events[0]["choices"][0] |= odds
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
    trained_context = 131072  # what Ollama says of the model

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.host}/v1"
        self.closing, self.lock, self.connections = threading.Event(), threading.Lock(), 0
        self.script(*replies)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self.replies, self.requests, self.paths = replies, [], []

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
        stub.script(answer)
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
