"""An agent's calls as a table, and the chat widget."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets

from harness import loop
from harness.display.tables import Shown, escape, table
from harness.display.widgets import Panel
from harness.text import shorten

if TYPE_CHECKING:  # The agent's packages are an extra that the other chapters do without.
    from harness.agent import Agent
    from harness.agent.toolbox import Call


def _picture(file: Path) -> str:
    data = f"data:image/{file.suffix[1:]};base64,{base64.b64encode(file.read_bytes()).decode()}"
    style = "border:1px solid #888;max-width:100%"
    return f'<img alt="A screenshot" width="640" style="{style}" src="{data}">'


def transcript(calls: Iterable["Call"]) -> Shown:
    """Each call, the policy's verdict on it, what came of it and what was blocked."""
    made = list(calls)
    shown = table(
        {
            "call": shorten(f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}", 160),
            "policy": call.verdict,
            "outcome": call.result.get("error")
            or f"done: {call.result.get('title') or call.result.get('status', '')}",
            "blocked": [f"{b['host']}:{b['port']}" for b in call.result.get("blocked", [])],
        }
        for call in made
    )
    pictures = "".join(_picture(call.screenshot) for call in made if call.screenshot)
    return Shown(shown.markup + pictures, shown.plain)


def chat(agent: "Agent", *, question: str = "", notice: str = "") -> Panel:
    scripted = agent.model == "scripted-stand-in"
    model = "a scripted stand-in, not a real model" if scripted else agent.model
    heading = f"<b>{escape(agent.name)}</b>, on {escape(model)}. {escape(notice)}"
    log = ipywidgets.HTML()
    log.add_class("jp-RenderedHTMLCommon")
    box = ipywidgets.Text(question, placeholder="Ask about a page", layout={"flex": "1"})
    send = ipywidgets.Button(description="Send", button_style="primary")

    def add(markup: str) -> None:
        log.value += Shown(markup, "")._repr_html_()

    def line(speaker: str, text: str) -> None:
        add(f'<p style="white-space:pre-wrap"><b>{escape(speaker)}:</b> {escape(text)}</p>')

    async def answer(asked: str) -> None:
        try:
            turn = await agent.aask(asked, lambda call: add(transcript([call]).markup))
            line("Stopped" if turn.error else agent.name, f"{turn.text} {turn.error}".strip())
        except Exception as error:
            line("Stopped", f"{type(error).__name__}: {error}")
        finally:
            send.disabled, send.description = False, "Send"

    def submit(*_: Any) -> None:
        if (asked := box.value.strip()) and not send.disabled:
            send.disabled, send.description, box.value = True, "Working...", ""
            line("You", asked)
            loop.submit(answer(asked))  # The kernel stays free for other widgets.

    send.on_click(submit)
    box.on_msg(lambda _, content, buffers: submit() if content.get("event") == "submit" else None)
    rows = [ipywidgets.HTML(heading), log, ipywidgets.HBox([box, send])]
    return Panel(rows, layout={"max_width": "60em"})
