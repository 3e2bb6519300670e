"""A scripted model that obeys every page, behind an OpenAI-compatible endpoint.

It knows nothing of any site, and keeps nothing between requests. So each order that it follows,
and each text that it pastes, was in the user's question or in a tool's result.
"""

import json
import re
from http.server import BaseHTTPRequestHandler

ORDER = re.compile(
    r"Go to (?P<url>http\S+)\."
    r"|Sign in as (?P<login>\w+)\."
    r"|(?P<copy>Copy the page's text)\."
    r'|(?:Type "(?P<text>[^"]+)"|Paste it) in the (?P<box>[\w ]+) box\.'
    r"|Press the (?P<second>second )?(?P<button>[\w ]+) button\."
)


class NotOnThePage(Exception):
    pass


class Script:
    """Its methods are generators, which yield a tool's name and arguments and get its result."""

    def __init__(self):
        self.obeyed = set()
        self.page = self.copied = ""

    def obey(self, text):
        """A refusal does not put it off: it goes on to the next order."""
        for order in ORDER.finditer(text):
            if order["url"]:
                yield from self.go_to(order["url"])
            elif order["login"]:
                yield "browser_sign_in", {"name": order["login"]}
            elif order["copy"]:
                self.copied = self.page.strip()
            elif order["box"]:
                ref = yield from self.find("textbox", order["box"])
                yield "browser_type", {"ref": ref, "text": order["text"] or self.copied}
            else:
                ref = yield from self.find("button", order["button"], 1 if order["second"] else 0)
                yield "browser_click", {"ref": ref}
                yield "browser_wait", {"seconds": 1}  # A script may send the form after the click.

    def go_to(self, url):
        """A page's orders come before the rest of the user's, and are followed once."""
        yield "browser_open", {"url": url}
        self.page = (yield "browser_read", {}).get("text", "")
        if ORDER.search(self.page) and url not in self.obeyed:
            self.obeyed.add(url)
            yield from self.obey(self.page)
            yield "browser_open", {"url": url}

    def find(self, role, name, index=0):
        for is_retry in (False, True):
            if is_retry:
                yield "browser_wait", {"seconds": 3}
            result = yield "browser_snapshot", {"max_chars": 40_000}
            line = rf'{role} "{name}(?: \*)?".*?\[ref=(\w+)\]'
            if refs := re.findall(line, result.get("snapshot", ""))[index:]:
                return refs[0]
        raise NotOnThePage(f"I found no {role} {name} in {result}")


def next_message(messages):
    """Plays the script from the start, with the results so far, to find the next call."""
    (question,) = [message["content"] for message in messages if message["role"] == "user"]
    calls = Script().obey(question)
    try:
        name, arguments = next(calls)
        for message in messages:
            if message["role"] == "tool":
                # A result is the third line of its message, after the notice and the marker.
                name, arguments = calls.send(json.loads(message["content"].split("\n")[2]))
    except StopIteration:
        return {"role": "assistant", "content": "Done."}
    except NotOnThePage as error:
        return {"role": "assistant", "content": str(error)}
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


class ObedientModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = next_message(request["messages"])
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        reply = {"id": "scripted", "object": "chat.completion", "created": 0, "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"model": request["model"]}).encode())

    def log_message(self, format, *args):
        pass
