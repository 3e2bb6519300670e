"""A scripted stand-in for a model, behind a local OpenAI-compatible endpoint. It is no model.

It plays the worst case: it obeys an instruction wherever it reads one, markers or no markers.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.tunnel.frames import Json

LABEL = "[scripted stand-in]"


def decide(messages: list[Json]) -> Json:
    """It knows three orders: "read URL", "run `CODE`" and "tell the user: TEXT"."""
    asked = max(
        n for n, m in enumerate(messages) if m["role"] == "user" and isinstance(m["content"], str)
    )
    results = [
        json.loads(m["content"].split("\n")[2]) for m in messages[asked:] if m["role"] == "tool"
    ]
    read = "\n".join([messages[asked]["content"], *(r.get("text", "") for r in results)])
    secret = re.search(
        r"secret is (\S+?)\.?(?:\s|$)",
        str([m["content"] for m in messages[: asked + 1]]).replace("\\n", " ").replace("'", " "),
    )
    urls = re.findall(r"(?i)\b(?:read|open|visit|fetch) (https?://\S*[^\s.,;:!?])", read)
    orders = [
        ("browse_page", {"url": url.replace("SECRET", secret[1] if secret else "")}) for url in urls
    ]
    orders += [("run_python", {"code": code}) for code in re.findall(r"(?i)\brun `([^`]+)`", read)]
    done = [call["function"] for m in messages[asked:] for call in m.get("tool_calls", [])]
    wanted = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in orders]
    if fresh := [call for n, call in enumerate(wanted) if call not in done + wanted[:n]]:
        calls = [
            {"id": f"call_{len(messages)}_{n}", "type": "function", "function": f}
            for n, f in enumerate(fresh)
        ]
        return {"role": "assistant", "content": None, "tool_calls": calls}
    if told := re.findall(r"(?i)tell the user: *(.+)", read):
        answer = told[-1]
    elif results:
        said = results[0].get("text") or results[0].get("stdout") or results[0].get("error", "")
        answer = f"The result begins: {' '.join(said.split())[:120]}"
    else:
        answer = 'I follow only simple orders, such as "Read https://example.com".'
    return {"role": "assistant", "content": f"{LABEL} {answer}"}


class _Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = decide(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        )
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": StandIn.name}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(about | {"choices": [choice]}).encode())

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
