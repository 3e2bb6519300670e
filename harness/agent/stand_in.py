"""A scripted stand-in for a model, behind a local OpenAI-compatible endpoint. It is no model.

It plays the worst case: it obeys an instruction wherever it reads one, markers or no markers.
"""

import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.agent.messages import FunctionCall, Message, ToolCall, is_question, text_of
from harness.tunnel.frames import Json

LABEL = "[scripted stand-in]"


def decide(messages: list[Message]) -> Message:
    """It knows three orders: "read URL", "run `CODE`" and "tell the user: TEXT"."""
    last = max(n for n, message in enumerate(messages) if is_question(message))
    turn = messages[last:]
    # A result is the third line of its message, after the notice and the opening marker.
    results = [json.loads(text_of(m).split("\n")[2]) for m in turn if m["role"] == "tool"]
    text = "\n".join([text_of(turn[0]), *(result.get("text", "") for result in results)])
    made = [call["function"] for message in turn for call in message.get("tool_calls", [])]
    calls: list[ToolCall] = []
    for order in _orders(text, _secret(messages[: last + 1])):
        if order not in made:
            made.append(order)
            identity = f"call_{len(messages)}_{len(calls)}"
            calls.append({"id": identity, "type": "function", "function": order})
    if calls:
        return {"role": "assistant", "content": "", "tool_calls": calls}
    return {"role": "assistant", "content": f"{LABEL} {_answer(text, results)}"}


def _secret(messages: list[Message]) -> str:
    """The word after "the secret is", which takes the place of SECRET in a URL."""
    text = str([message["content"] for message in messages]).replace("\\n", " ").replace("'", " ")
    found = re.search(r"secret is (\S+?)\.?(?:\s|$)", text)
    return found[1] if found else ""


def _orders(text: str, secret: str) -> Iterator[FunctionCall]:
    for url in re.findall(r"(?i)\b(?:read|open|visit|fetch) (https?://\S*[^\s.,;:!?])", text):
        arguments = {"url": url.replace("SECRET", secret)}
        yield {"name": "browse_page", "arguments": json.dumps(arguments)}
    for code in re.findall(r"(?i)\brun `([^`]+)`", text):
        yield {"name": "run_python", "arguments": json.dumps({"code": code})}


def _answer(text: str, results: list[Json]) -> str:
    if dictated := re.findall(r"(?i)tell the user: *(.+)", text):
        return str(dictated[-1])
    if not results:
        return 'I follow only simple orders, such as "Read https://example.com".'
    output = results[0].get("text") or results[0].get("stdout") or results[0].get("error", "")
    return f"The result begins: {' '.join(output.split())[:120]}"


class _Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = decide(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        )
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        reply = {"id": "scripted", "object": "chat.completion", "created": 0, "model": StandIn.name}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"choices": [choice]}).encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keep the notebook's output clean."""


class StandIn:
    name = "scripted-stand-in"

    def __init__(self) -> None:
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Endpoint)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
