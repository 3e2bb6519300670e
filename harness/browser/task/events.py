"""What a task's container tells of an action, besides the page: why it failed, and what happened.

The container gives names, and the sentences are ours. A page's own words have been masked before
they come here, are cut only then, and never go into an error's sentence.
"""

import re
from typing import Any

from harness.browser.failures import field
from harness.errors import Refusal
from harness.text import shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

MAX_TABS = 8
MAX_NEWS = 20  # Of dialogs, and of notices, in one result.
MAX_WORDS = 1000
MAX_CONSOLE = 8000
_FORMATS = {
    "number": "a plain number, such as 1234.5",
    "date": "a date as YYYY-MM-DD",
    "time": "a time as HH:MM, on the 24-hour clock",
    "month": "a month as YYYY-MM",
    "week": "a week as YYYY-Www, such as 2030-W07",
    "datetime-local": "a date and time as YYYY-MM-DDTHH:MM",
    "color": "a colour as #rrggbb",
    "range": "a number that is within its range and on one of its steps",
}
NOT_ACTIONABLE = {
    "hidden": "The element is hidden; open whatever holds it, or take a new browser_snapshot.",
    "disabled": "The element is disabled; the page may want something else done first.",
    "covered": "The element is covered by another (see covered_by); close or answer that first.",
    "moving": "The element keeps moving; wait, and try again.",
    "in_menu": "That is an option of a menu; use browser_select on the menu.",
    "no_place": "The element to drag to is hidden or gone, so nothing was dropped.",
    "file_field": "That is a file field, and takes no text; browser_upload, if offered, fills it.",
    "menu": "That is a menu, which takes no text; use browser_select.",
    "no_text": "The element takes no text; use the ref of a textbox.",
    "read_only": "The field is read-only; a click on it may open a picker.",
    "no_focus": "The element does not take the keyboard's focus; try a click on it.",
    "refused": "The field took none of that text, and is as it was; it may want another form.",
    "no_menu": "The element is not the browser's own menu; click it, and then click the option.",
    "one_option": "This menu takes exactly one option.",
    "no_option": "The menu has no such option; give a whole label from the snapshot.",
    "option_disabled": "That option is disabled; choose another.",
    "no_file_field": "The element takes no file; use the ref of a file field or its button.",
    "no_chooser": "The element was clicked, and asked for no file; nothing was uploaded.",
    **{f"format_{k}": f"The field takes {v}, and is as it was." for k, v in _FORMATS.items()},
}
_UNSURE = "It may have been done all the same: take a browser_snapshot before trying again."
_FAILURES = {
    "not_submitted": (
        "not_submitted",
        "The sign-in form was filled in, but nothing was submitted.",
    ),
    "user_misfit": ("not_submitted", "The saved user name does not fit the form's field."),
    "interrupted": ("interrupted", f"The page changed in the middle of the action. {_UNSURE}"),
    **{name: ("not_actionable", sentence) for name, sentence in NOT_ACTIONABLE.items()},
}
NOTICES = {
    "rejected": "The browser rejected the form as invalid, and did not send it. {}",
    "not_ticked": "The click did not change whether the box is ticked.",
    "not_moved": "The drag moved nothing.",
    "not_scrolled": "Nothing scrolled: that is its end.",
    "text_in_part": "Only part of the text went in; see what the field holds.",
    "text_changed": "The page changed the text as it was typed; see what the field holds.",
    "enter_withheld": "So Enter was not pressed.",
    "option_twice": "Several options have that label, and the first was chosen.",
    "choice_undone": "The page changed the choice again; see what the menu holds.",
    "sign_in_unseen": "The page took the form, but was not seen to send the password; check it.",
    "download": "The action led to a file download, which was not kept. {}",
    "file_chooser": "A file chooser opened, and was given no file. {}",
    "tab_opening": "A new tab is opening: switch to it with browser_tabs(select={}).",
    "tab_opened": "A new tab has opened: switch to it with browser_tabs(select={}).",
    "tab_closed": "The tab closed itself; this is another.",
    "too_many_tabs": f"A new tab was closed, since a task has at most {MAX_TABS}.",
    "more_dialogs": "More dialogs opened than are listed, and the script may have been stopped.",
    "file_replaced": "The file took the place of what the field held: it gets one at a time.",
}
_DIALOGS = ("alert", "confirm", "prompt", "beforeunload")
_MESSAGES = ("log", "info", "warning", "error", "page_error", "request_failed")


class News:
    """One call's. It goes into the result whether the call succeeds or not."""

    def __init__(self, *, uploads: bool) -> None:
        self._chooser = "Use browser_upload." if uploads else "Uploads are not possible here."
        self.told: Json = {}

    def hear(self, answer: Json, action: str) -> None:
        """Raises Refusal for a failure that only an action can have."""
        for entry in _listed(answer, "dialogs")[:MAX_NEWS]:
            match entry:
                case [kind, str(message), "accept" | "dismiss" as given] if kind in _DIALOGS:
                    self._add("dialogs", {"type": kind, "message": words(message), "answer": given})
                case _:
                    raise ProtocolError("a dialog is not a type, a message and an answer")
        for entry in _listed(answer, "notices")[: 2 * MAX_NEWS]:
            match entry:
                case [str(name), *detail] if name in NOTICES:
                    self.notice(NOTICES[name].format(self._detail(name, detail)).strip())
                case _:
                    raise ProtocolError("a notice has no known name")
        name = field(answer, "failure", str) if "failure" in answer else ""
        match answer.get("cover"):
            case {"role": str(role), "words": str(text), "ref": str(ref)} if name == "covered":
                self.told["covered_by"] = {"role": words(role, 20), "text": words(text, 200)}
                self.told["covered_by"] |= {"ref": words(ref, 40)} if ref else {}
        if name in _FAILURES:
            raise Refusal(*_FAILURES[name])
        if name == "timeout" and action not in ("open", "look"):
            raise Refusal("timeout", f"The page did not answer in time. {_UNSURE}")

    def notice(self, sentence: str) -> None:
        if sentence not in self.told.get("notices", []):
            self._add("notices", sentence)

    def _add(self, name: str, entry: object) -> None:
        if len(entries := self.told.setdefault(name, [])) < MAX_NEWS:
            entries.append(entry)
        elif name == "dialogs":
            self.notice(NOTICES["more_dialogs"])

    def _detail(self, name: str, detail: list[Any]) -> str:
        text = detail[0] if detail and isinstance(detail[0], str) else ""
        return {"file_chooser": self._chooser, "download": address(text)}.get(name) or words(text)


def tabs(answer: Json) -> list[Json]:
    listed = []
    for number, tab in enumerate(_listed(answer, "tabs")[:MAX_TABS]):
        match tab:
            case [str(url), bool(current), bool(opening)]:
                listed.append({"tab": number, "url": address(url), "current": current})
                listed[-1] |= {"opening": True} if opening else {}
            case _:
                raise ProtocolError("a tab is not a URL and two flags")
    return listed


def console(answer: Json) -> Json:
    """If not all fit, errors are kept before chatter, and the newest before the oldest."""
    messages = []
    for entry in _listed(answer, "messages")[-200:]:
        match entry:
            case [kind, str(text), str(url)] if kind in _MESSAGES:
                messages.append({"type": kind, "text": words(text, 500)})
                messages[-1] |= {"url": address(url)} if url else {}
            case _:
                raise ProtocolError("a console message is not a type, a text and a URL")
    kept, room = [], MAX_CONSOLE
    for at in sorted(
        range(len(messages)), key=lambda n: (messages[n]["type"] in _MESSAGES[:3], -n)
    ):
        room -= 25 + sum(map(len, messages[at].values()))
        kept += [at] * (room >= 0)
    dropped = min(max(field(answer, "dropped", int), 0), 10**9) + len(messages) - len(kept)
    result: Json = {"messages": [messages[at] for at in sorted(kept)]}
    return result | ({"incomplete": f"{dropped:,} more messages were left out."} if dropped else {})


def words(text: str, limit: int = MAX_WORDS) -> str:
    """White space counts. Else padding would bring the container's own cut into view."""
    return shorten(well_formed(text[: limit + 20]), limit)


def address(url: str) -> str:
    return words(re.sub("^([^/]*//)[^/?#]*@", r"\1", url[:2000]), 200)


def _listed(answer: Json, name: str) -> list[Any]:
    return field({name: []} | answer, name, list)
