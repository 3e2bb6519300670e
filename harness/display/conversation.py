"""An agent's calls as a table, and the chat widget."""

import asyncio
import base64
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets

from harness import loop
from harness.display.markdown import render
from harness.display.tables import Shown, escape, table
from harness.display.widgets import Panel
from harness.text import shorten

if TYPE_CHECKING:  # The agent's packages are an extra that the other chapters do without.
    from harness.agent import Agent
    from harness.agent.toolbox import Call

MAX_ENTRIES, MAX_PICTURES = 300, 3
_STOPPED = "You stopped it. That question was dropped, and what its calls did is not undone."
_GUARDS = {
    "the allowlist": "host_not_allowed subresource_only redirect_blocked",
    "the URL check": "invalid_url scheme_not_allowed credentials_in_url port_not_allowed",
    "the address check": "address_not_allowed",
    "the certificate check": "bad_certificate",
    "the request rules": "request_not_allowed",
    "the rules": "denied rule_error",
    "the known-URL check": "url_not_known",
    "the toolbox": "unknown_tool invalid_argument audit_failed",
    "the upload check": "upload_refused",
    "the login's origin check": "wrong_origin",
}


def _outcome(call: "Call") -> tuple[str, str]:
    """What came of it, in a few words, and why."""
    result, code = call.result, call.result.get("code")
    if "error" in result:
        guard = next((name for name, codes in _GUARDS.items() if code in codes.split()), "")
        other = "Skipped" if code == "repeated_call" else "Failed" if code else "Not done"
        return f"Refused by {guard}" if guard else other, result["error"]
    if "stopped" in result:
        return "Stopped by the allowlist", result["stopped"]
    status = result.get("status", 200)
    if isinstance(status, str):  # A program's.
        return "Done" if status == "succeeded" else "Failed", status.replace("_", " ")
    if status >= 400:
        return f"The site answered {status}", result.get("title", "")
    if "incomplete" in result:
        return "Done in part", result["incomplete"]
    return "Done", result.get("title", "")


def _table(calls: Iterable["Call"]) -> Shown:
    rows = []
    for call in calls:
        outcome, why = _outcome(call)
        if call.verdict == "would deny":
            why = f"{why}\nAudit mode: the rules would deny this. {call.reason}".strip()
        said = shorten(f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}", 160)
        blocked = [f"{b['host']}:{b['port']}" for b in call.result.get("blocked", [])]
        rows.append({"call": said, "outcome": outcome, "detail": why, "blocked": blocked})
    return table(rows)


def _picture(file: Path) -> str:
    try:
        data = base64.b64encode(file.read_bytes()).decode()
    except OSError:
        return f"<p>The screenshot {escape(file.name)} is gone.</p>"
    style, source = "border:1px solid #888;max-width:100%", f"data:image/{file.suffix[1:]};base64"
    return f'<img alt="A screenshot" width="640" style="{style}" src="{source},{data}">'


def transcript(calls: Iterable["Call"]) -> Shown:
    """Each call, what came of it, which guard refused it if one did, and what was blocked."""
    made = list(calls)
    shown = _table(made)
    pictures = "".join(_picture(call.screenshot) for call in made if call.screenshot)
    return Shown(shown.markup + pictures, shown.plain)


class _Log:
    """Each entry is HTML, or one question's calls. It is sent whole at each change."""

    def __init__(self) -> None:
        self.entries: list[str | list[Call]] = []
        self.widget = ipywidgets.HTML()
        self.widget.add_class("jp-RenderedHTMLCommon")

    def say(self, speaker: str, text: str) -> None:
        self.add(f'<p style="white-space:pre-wrap"><b>{escape(speaker)}:</b> {escape(text)}</p>')

    def add(self, entry: "str | Call") -> None:
        if isinstance(entry, str):
            self.entries.append(entry)
        elif isinstance(self.entries[-1], list):
            self.entries[-1].append(entry)
        else:
            self.entries.append([entry])
        self.show()

    def show(self) -> None:
        entries = self.entries[-MAX_ENTRIES:]
        files = [c.screenshot for e in entries if isinstance(e, list) for c in e if c.screenshot]
        parts = ["<p>Earlier lines are no longer shown.</p>"] * (len(self.entries) > MAX_ENTRIES)
        for entry in entries:
            if isinstance(entry, str):
                parts.append(entry)
            else:
                mine = [call.screenshot for call in entry]
                parts.append(_table(entry).markup)
                parts += [_picture(file) for file in files[-MAX_PICTURES:] if file in mine]
        # A reversed column starts scrolled to its end.
        style = "display:flex;flex-direction:column-reverse;max-height:65vh;overflow:auto"
        inner = f'<div style="line-height:1.5;overflow-wrap:break-word">{"".join(parts)}</div>'
        markup = f'<div role="log" tabindex="0" style="{style}">{inner}</div>'
        self.widget.value = Shown(markup, "")._repr_html_()


def chat(agent: "Agent", *, question: str = "", notice: str = "") -> Panel:
    scripted = agent.model == "scripted-stand-in"
    model = "a scripted stand-in, not a real model" if scripted else agent.model
    heading = f"<b>{escape(agent.name)}</b>, on {escape(model)}. {escape(notice)}"
    log, running = _Log(), list[asyncio.Task[None]]()
    box = ipywidgets.Text(question, placeholder="Ask about a page", layout={"flex": "1"})
    send = ipywidgets.Button(description="Send", button_style="primary")
    stop = ipywidgets.Button(description="Stop", disabled=True, layout={"width": "6em"})
    fresh = ipywidgets.Button(description="New chat", layout={"width": "8em"})

    def working(busy: bool) -> None:
        send.description, stop.disabled = "Working..." if busy else "Send", not busy
        send.disabled = busy

    async def answer(asked: str) -> None:
        try:
            turn = await agent.aask(asked, log.add)
        except Exception as error:
            return log.say("Stopped", f"{type(error).__name__}: {error}")
        if turn.text:  # Framed, so that it cannot pass for a line of ours.
            frame = "border-left:3px solid #888;padding-left:1em;margin-bottom:1em"
            log.add(f'<b>{escape(agent.name)}:</b><div style="{frame}">{render(turn.text)}</div>')
        if turn.error:
            log.say("Stopped", turn.error)
        for note in turn.notes:
            log.say("Note", note)

    async def converse(asked: str) -> None:
        """All that changes the log runs on the harness's loop, so the kernel stays free."""
        log.say("You", asked)
        try:
            await answer(asked)
        except asyncio.CancelledError:
            log.say("Stopped", _STOPPED)
            raise

    async def halt(forget: bool) -> None:
        for task in running:
            task.cancel()
        if running:
            await asyncio.wait(running)
        if forget:
            del agent.history[1:], log.entries[:]
            log.show()

    async def begin(asked: str) -> None:
        running[:] = [loop.spawn(converse(asked))]
        running[0].add_done_callback(lambda _: working(False))

    def submit(*_: Any) -> None:
        if (asked := box.value.strip()) and not send.disabled:
            working(True)
            box.value = ""
            loop.submit(begin(asked))

    send.on_click(submit)
    stop.on_click(lambda _: loop.submit(halt(forget=False)))
    fresh.on_click(lambda _: loop.submit(halt(forget=True)))
    box.on_msg(lambda _, content, buffers: submit() if content.get("event") == "submit" else None)
    top = ipywidgets.HTML(f'<div style="line-height:1.5;margin-bottom:1em">{heading}</div>')
    rows = [top, log.widget, ipywidgets.HBox([box, send, stop, fresh])]
    return Panel(rows, layout={"max_width": "60em"})
