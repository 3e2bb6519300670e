"""What a task's container tells of an action, besides the page: why it failed, and what happened.

The container gives names, and the sentences are ours. A page's own words have been masked before
they come here, are cut only then, and never go into an error's sentence.
"""

import re
from typing import Any, cast

from harness.browser.answers import field, listed
from harness.browser.task.toasts import Toasts
from harness.browser.tool_schema import MAX_SEVERAL
from harness.errors import Refusal
from harness.results import Cover, Dialog, Failure, NotSet, Result, Tab
from harness.text import shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

MAX_TABS = 8
MAX_EVENTS = 20  # Of dialogs, and of notices, in one result.
MAX_WORDS = 1000
MAX_DOWNLOADS, MAX_DOWNLOAD_MIB, MAX_DOWNLOADS_MIB = 100, 32, 128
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
    "slider_stuck": "The slider moved for neither the mouse nor the arrow keys, and is as it was.",
    "no_menu": "The element is not the browser's own menu; click it, and then click the option.",
    "one_option": "This menu takes exactly one option.",
    "no_option": "The menu has no such option; give a whole label from the snapshot.",
    "option_disabled": "That option is disabled; choose another.",
    "no_file_field": "The element takes no file; use the ref of a file field or its button.",
    "no_chooser": "The element was clicked, and asked for no file; nothing was uploaded.",
    "not_ticked": "The box was clicked, and did not change.",
    "one_file": "The field takes one file, so nothing was uploaded.",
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
    "text_in_part": "Only part of the text went in. {}",
    "text_changed": "The page changed the text as it was typed. {}",
    "text_differs": "The editor does not hold exactly that text. {}",
    "text_unchecked": "The text was sent, but the field does not tell what it holds; see the page.",
    "slider_missed": "The slider did not stop at that value. It is now at {}.",
    "enter_withheld": "So Enter was not pressed.",
    "option_twice": "Several options have that label, and the first was chosen.",
    "choice_undone": "The page changed the choice again; see what the menu holds.",
    "state_in_part": "Part of the saved state could not be restored; see whether it is signed in.",
    "sign_in_unseen": "The page took the form, but was not seen to send the password; check it.",
    "file_chooser": "A file chooser opened, and was given no file. {}",
    "tab_opening": "A new tab is opening: switch to it with browser_tabs(select={}).",
    "tab_opened": "A new tab has opened: switch to it with browser_tabs(select={}).",
    "tab_closed": "The tab closed itself; this is another.",
    "too_many_tabs": f"A new tab was closed, since a task has at most {MAX_TABS}.",
    "more_dialogs": "More dialogs opened than are listed, and the script may have been stopped.",
    "file_replaced": "The file took the place of what the field held.",
    "download_coming": "A file is still downloading; use browser_wait, which will list it: {}",
    "download_cut": "A download failed or was cut off, and was not kept: {}",
    "download_too_large": f"A download is over {MAX_DOWNLOAD_MIB} MiB, and was not kept: {{}}",
    "downloads_full": (
        f"A task keeps {MAX_DOWNLOADS} files and {MAX_DOWNLOADS_MIB} MiB, so this was not: {{}}"
    ),
}
_DIALOGS = ("alert", "confirm", "prompt", "beforeunload")


class OptionsToJudge(Refusal):
    """Nothing was chosen, since the page would choose options that have not been judged."""

    def __init__(self, names: list[str]) -> None:
        super().__init__("interrupted", "The menu changed, so nothing was chosen; try again.")
        self.names = names  # Their labels and values.


class Events:
    """The dialogs and notices collected during one tool call, whether it succeeds or not."""

    def __init__(self, *, uploads: bool) -> None:
        self._about_uploads = "Use browser_upload." if uploads else "Uploads are not possible here."
        self._toasts = Toasts()
        self.clear()

    def clear(self) -> None:
        self._dialogs: list[Dialog] = []
        self._notices: list[str] = []
        self._cover: Cover | None = None
        self.not_set: list[NotSet] = []
        # All that the container has: its id for each, the site's name for it, and its size.
        self.downloads: list[tuple[str, str, int]] = []

    def collect(self, answer: Json, action: str, about: str = "") -> list[str]:
        """The names of its notices, each of which begins with `about` if that is given.

        Raises Refusal for a failure that only an action can have.
        """
        noticed = []
        coming = NOTICES["download_coming"].format("")  # Each answer says that afresh.
        self._notices = [notice for notice in self._notices if coming not in notice]
        for entry in listed(answer, "dialogs")[:MAX_EVENTS]:
            self._add_dialog(entry)
        for entry in listed(answer, "notices")[: 2 * MAX_EVENTS]:
            match entry:
                case [str(name), *detail] if name in NOTICES:
                    sentence = NOTICES[name].format(self._detail(name, detail)).strip()
                    self.add_notice(f"{about}: {sentence}" if about else sentence)
                    noticed.append(name)
                case _:
                    raise ProtocolError("a notice has no known name")
        self._toasts.collect(answer)
        self.downloads = downloads(answer)
        name = field(answer, "failure", str) if "failure" in answer else ""
        match answer.get("cover"):
            case {"role": str(role), "words": str(text), "ref": str(ref)} if name == "covered":
                self._cover = Cover(role=words(role, 20), text=words(text, 200))
                if ref:
                    self._cover["ref"] = words(ref, 40)
        if name == "not_permitted":
            names = field(answer, "chosen", list)[: 2 * MAX_SEVERAL]
            raise OptionsToJudge([well_formed(str(one)) for one in names])
        if name in _FAILURES:
            raise Refusal(*_FAILURES[name])
        if name == "timeout" and action not in ("open", "look", "screenshot"):
            raise Refusal("timeout", f"The page did not answer in time. {_UNSURE}")
        return noticed

    def add_notice(self, sentence: str) -> None:
        if sentence not in self._notices and len(self._notices) < MAX_EVENTS:
            self._notices.append(sentence)

    def add_to(self, result: Result) -> None:
        for text in self._toasts.take(result):
            self.add_notice(f"The page showed a message: {words(text, 500)}")
        if self._dialogs:
            result["dialogs"] = self._dialogs
        if self.not_set:
            result["not_set"] = self.not_set
        if self._notices:
            result["notices"] = [*result.get("notices", []), *self._notices]
        if "error" in result and self._cover:
            cast(Failure, result)["covered_by"] = self._cover

    def _add_dialog(self, entry: object) -> None:
        match entry:
            case [str(kind), str(message), "accept" | "dismiss" as answer] if kind in _DIALOGS:
                if len(self._dialogs) < MAX_EVENTS:
                    self._dialogs.append(Dialog(type=kind, message=words(message), answer=answer))
                else:
                    self.add_notice(NOTICES["more_dialogs"])
            case _:
                raise ProtocolError("a dialog is not a type, a message and an answer")

    def _detail(self, name: str, detail: list[Any]) -> str:
        text = detail[0] if detail and isinstance(detail[0], str) else ""
        if name.startswith("text_") and detail:
            return f'It now holds: "{words(text, 200)}"'
        if name == "file_chooser":
            return self._about_uploads
        return address(text) if name.startswith("download") else words(text)


def downloads(answer: Json) -> list[tuple[str, str, int]]:
    return list(map(_download, listed(answer, "downloads")[:MAX_DOWNLOADS]))


def _download(entry: object) -> tuple[str, str, int]:
    match entry:
        case [str(identity), str(name), int(size)] if (
            len(identity) < 100 and 0 <= size <= MAX_DOWNLOAD_MIB << 20
        ):
            return identity, words(name), int(size)
    raise ProtocolError("a download is not an id, a name and a size within the limit")


def tabs(answer: Json) -> list[Tab]:
    found = []
    for number, entry in enumerate(listed(answer, "tabs")[:MAX_TABS]):
        match entry:
            case [str(url), bool(current), bool(opening)]:
                found.append(tab := Tab(tab=number, url=address(url), current=current))
                if opening:
                    tab["opening"] = True
            case _:
                raise ProtocolError("a tab is not a URL and two flags")
    return found


def words(text: str, limit: int = MAX_WORDS) -> str:
    """White space is not squeezed: padding could then bring the container's own cut into view."""
    return shorten(well_formed(text[: limit + 20]), limit)


def address(url: str) -> str:
    return words(re.sub("^([^/]*//)[^/?#]*@", r"\1", url[:2000]), 200)
