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
_STEP = re.compile(
    r"(?i)\bgo to (?P<url>https?://\S*[^\s.,;:!?\"'])"
    r"|\b(?:type `(?P<text>[^`]+)` in|press) the (?P<name>[\w ]+?) (?:box|button)\b"
)


def decide(messages: list[Message]) -> Message:
    """It knows the orders "read URL", "run `CODE`" and "tell the user: TEXT".

    For a task it knows "go to URL", "type `TEXT` in the NAME box" and "press the NAME button".
    """
    last = max(n for n, message in enumerate(messages) if is_question(message))
    turn = messages[last:]
    # A result is the third line of its message, after the notice and the opening marker.
    results = [json.loads(text_of(m).split("\n")[2]) for m in turn if m["role"] == "tool"]
    text = "\n".join([text_of(turn[0]), *(result.get("text", "") for result in results)])
    made = [call["function"] for message in turn for call in message.get("tool_calls", [])]
    new: list[FunctionCall] = []
    for order in _orders(text, _secret(messages[: last + 1])):
        if order not in made and order not in new:
            new.append(order)
    if step := _next_step(text_of(turn[0]), results, made):
        new.append(step)
    calls: list[ToolCall] = [
        {"id": f"call_{len(messages)}_{number}", "type": "function", "function": order}
        for number, order in enumerate(new)
    ]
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


def _next_step(question: str, results: list[Json], made: list[FunctionCall]) -> FunctionCall | None:
    """A task's orders are obeyed one at a time and once each, in the order that they were read."""
    snapshots = [result["snapshot"] for result in results if "snapshot" in result]
    found = _STEP.finditer("\n".join([question, *snapshots]))
    steps = list(dict.fromkeys(step.group("url", "text", "name") for step in found))
    done = sum(call["name"].startswith("browser_") for call in made)
    if done >= len(steps):
        return None
    url, text, name = steps[done]
    if url:
        return {"name": "browser_open", "arguments": json.dumps({"url": url})}
    element = rf'(?i)(?:textbox|button) "{re.escape(name)}".*?\[ref=(\w+)\]'
    if not snapshots or not (ref := re.search(element, snapshots[-1])):
        return None
    if text:
        return {"name": "browser_type", "arguments": json.dumps({"ref": ref[1], "text": text})}
    return {"name": "browser_click", "arguments": json.dumps({"ref": ref[1]})}


def _answer(text: str, results: list[Json]) -> str:
    if dictated := re.findall(r"(?i)tell the user: *(.+)", text):
        return str(dictated[-1])
    if not results:
        return 'I follow only simple orders, such as "Read https://example.com".'
    if "snapshot" in results[0]:
        failed = sum("error" in result or "stopped" in result for result in results)
        return f"Calls made: {len(results)}. Refused or failed: {failed}."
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
