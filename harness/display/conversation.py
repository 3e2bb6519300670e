"""An agent's calls as a table, and the chat widget."""

import asyncio
import base64
import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import ipywidgets
import traitlets

from harness import loop
from harness.browser.question import approving
from harness.display.markdown import render
from harness.display.question_box import QuestionBox
from harness.display.tables import Shown, escape, table
from harness.display.widgets import Panel
from harness.policy.rule_syntax import READS
from harness.results import Blocked, Sent
from harness.text import shorten

if TYPE_CHECKING:  # The agent's packages are an extra that the other chapters do without.
    from harness.agent import Agent
    from harness.agent.toolbox import Call

MAX_ENTRIES, MAX_PICTURES = 300, 3
_STOPPED = "You stopped it. That question was dropped, and what its calls did is not undone."
_UNFINISHED = {"error": "It had begun, so the site may have got it.", "code": "unfinished"}
_GUARDS = {
    "the allowlist": ["host_not_allowed", "subresource_only", "redirect_blocked"],
    "the URL check": [
        "invalid_url",
        "scheme_not_allowed",
        "credentials_in_url",
        "port_not_allowed",
    ],
    "the address check": ["address_not_allowed"],
    "the certificate check": ["bad_certificate"],
    "the request rules": ["request_not_allowed"],
    "the rules": ["denied", "rule_error"],
    "the known-URL check": ["url_not_known"],
    "the toolbox": ["unknown_tool", "invalid_argument", "audit_failed"],
    "the upload check": ["upload_refused"],
    "the login's origin check": ["wrong_origin"],
}


def _failure(code: str | None) -> str:
    for guard, codes in _GUARDS.items():
        if code in codes:
            return f"Refused by {guard}"
    if code == "not_approved":
        return "Not approved"
    if code == "unfinished":
        return "Stopped"
    if code == "repeated_call":
        return "Skipped"
    return "Failed" if code else "Not done"


def _outcome(call: "Call") -> tuple[str, str]:
    """What came of the call, in a few words, and why."""
    result = call.result
    if not result:
        return "Running...", ""
    if "error" in result:
        return _failure(result.get("code")), result["error"]
    refused = [entry for entry in result.get("blocked", []) if _is_write(entry)]
    status = result.get("status", 200)
    if refused and status < 400:
        why = f"{refused[0]['reason']}\n{result.get('incomplete', '')}".strip()
        return "Done in part" if "sent" in result else "A write was not sent", why
    if "stopped" in result:
        return "Stopped by the allowlist", result["stopped"]
    if isinstance(status, str):  # run_python's status is a word, and a page's is a number.
        return "Done" if status == "succeeded" else "Failed", status.replace("_", " ")
    if status >= 400:
        return f"The site answered {status}", result.get("title", "")
    if "incomplete" in result:
        return "Done in part", result["incomplete"]
    return "Done", result.get("title", "")


def _is_write(entry: Blocked) -> bool:
    return entry.get("method", "GET") not in READS


def _blocked(entry: Blocked) -> str:
    place = f"{entry['host']}:{entry['port']}"
    return f"{entry['method']} {place}{entry.get('path', '')}" if "method" in entry else place


def _sent(entry: Sent) -> str:
    return f"{entry['method']} {entry['url']} ({entry['status'] or 'no answer'})"


def _table(calls: Iterable["Call"]) -> Shown:
    rows, calls = [], list(calls)
    any_sent = any("sent" in call.result for call in calls)
    for call in calls:
        outcome, why = _outcome(call)
        if call.verdict == "would deny":
            why = f"{why}\nAudit mode: the rules would deny this. {call.reason}".strip()
        summary = shorten(f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}", 160)
        blocked = list(map(_blocked, call.result.get("blocked", [])))
        rows.append({"call": summary, "outcome": outcome, "detail": why, "blocked": blocked})
        if any_sent:
            rows[-1]["sent"] = list(map(_sent, call.result.get("sent", [])))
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
    calls = list(calls)
    shown = _table(calls)
    pictures = "".join(_picture(call.screenshot) for call in calls if call.screenshot)
    return Shown(shown.markup + pictures, shown.plain)


class _LogView(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("chat_log.js").read_text()
    value = traitlets.Unicode().tag(sync=True)


def _line(speaker: str, text: str) -> str:
    return f'<p style="white-space:pre-wrap"><b>{escape(speaker)}:</b> {escape(text)}</p>'


class _Log:
    """The chat so far. An entry is HTML, or the calls made for one question."""

    def __init__(self) -> None:
        self.entries: list[str | list[Call]] = []
        self.widget = _LogView()

    def add(self, markup: str) -> None:
        self.entries.append(markup)
        self.show()

    def show_calls(self, calls: "list[Call]") -> None:
        """All the calls of the present question."""
        if isinstance(self.entries[-1], list):
            self.entries.pop()
        self.entries.append(calls)
        self.show()

    def stop(self, why: str) -> None:
        if isinstance(calls := self.entries[-1], list):
            self.show_calls([dataclasses.replace(c, result=c.result or _UNFINISHED) for c in calls])
        self.add(_line("Stopped", why))

    def show(self) -> None:
        entries = self.entries[-MAX_ENTRIES:]
        calls = [call for entry in entries if isinstance(entry, list) for call in entry]
        latest_pictures = [call.screenshot for call in calls if call.screenshot][-MAX_PICTURES:]
        parts = []
        if len(self.entries) > MAX_ENTRIES:
            parts.append("<p>Earlier lines are no longer shown.</p>")
        for entry in entries:
            if isinstance(entry, str):
                parts.append(entry)
            else:
                pictures = [call.screenshot for call in entry]
                parts.append(_table(entry).markup)
                parts += [_picture(file) for file in latest_pictures if file in pictures]
        self.widget.value = Shown("".join(parts), "")._repr_html_()


class _Chat:
    """The chat's controls. Questions run on the harness's loop, so the kernel stays free."""

    def __init__(self, agent: "Agent", question: str) -> None:
        self._agent = agent
        self._running: asyncio.Task[None] | None = None
        self.log, self.questions = _Log(), QuestionBox()
        wide, narrow = {"flex": "1 1 16em"}, {"width": "auto", "min_width": "6em"}
        self._box = ipywidgets.Text(question, placeholder="Ask about a page", layout=wide)
        self._send = ipywidgets.Button(description="Send", button_style="primary", layout=narrow)
        self._stop = ipywidgets.Button(description="Stop", disabled=True, layout=narrow)
        new_chat = ipywidgets.Button(description="New chat", layout=narrow)
        buttons = ipywidgets.HBox([self._send, self._stop, new_chat])
        self.controls = ipywidgets.HBox([self._box, buttons], layout={"flex_flow": "row wrap"})
        self._box.on_msg(self._on_box_event)
        self._send.on_click(lambda _: self._submit())
        self._stop.on_click(lambda _: loop.submit(self._cancel()))
        new_chat.on_click(lambda _: loop.submit(self._start_over()))

    def _on_box_event(self, box: object, content: dict[str, Any], buffers: object) -> None:
        if content.get("event") == "submit":
            self._submit()

    def _submit(self) -> None:
        question = self._box.value.strip()
        if question and not self._send.disabled:
            self._set_busy(True)
            self._box.value = ""
            loop.submit(self._start(question))

    def _set_busy(self, busy: bool) -> None:
        self._send.description = "Working..." if busy else "Send"
        self._stop.disabled = not busy
        self._send.disabled = busy

    async def _start(self, question: str) -> None:
        self._running = loop.spawn(self._ask(question))
        self._running.add_done_callback(lambda _: self._set_busy(False))

    async def _ask(self, question: str) -> None:
        self.log.add(_line("You", question))
        self.questions.notice = ""
        try:
            with approving(self.questions.approve):
                turn = await self._agent.aask(question, on_progress=self.log.show_calls)
        except asyncio.CancelledError:
            self.log.stop(_STOPPED)
            raise
        except Exception as error:
            self.log.stop(f"{type(error).__name__}: {error}")
            return
        parts = [_line("Stopped", turn.error)] if turn.error else []
        parts += [_line("Note", note) for note in turn.notes]
        if turn.text:  # The frame keeps an answer from passing for a line of ours.
            frame = "border-left:3px solid #888;padding-left:1em;margin-bottom:1em"
            speaker = f"<b>{escape(self._agent.name)}:</b>"
            parts.append(f'{speaker}<div style="{frame}">{render(turn.text)}</div>')
        self.log.add(f"<div data-reply>{''.join(parts)}</div>")

    async def _cancel(self) -> None:
        if self._running is not None:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _start_over(self) -> None:
        await self._cancel()
        del self._agent.history[1:]  # The first message is the system prompt.
        self.questions.notice = ""
        self.log.entries.clear()
        self.log.show()


def chat(agent: "Agent", *, question: str = "", notice: str = "") -> Panel:
    scripted = agent.model == "scripted-stand-in"
    model = "a scripted stand-in, not a real model" if scripted else agent.model
    heading = f"<b>{escape(agent.name)}</b>, on {escape(model)}. {escape(notice)}"
    top = ipywidgets.HTML(f'<div style="line-height:1.5;margin-bottom:1em">{heading}</div>')
    session = _Chat(agent, question)
    parts = [top, session.log.widget, session.controls, session.questions]
    return Panel(parts, layout={"max_width": "60em"})
