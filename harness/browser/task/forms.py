"""Choosing from a menu, and setting several fields in one call.

Invariants:
- A field is set only by the actions of the single tools, and the caller judges each as that tool.
- The host chooses the action. A page that lies about a field can change which is judged, but
  cannot have one done that was not.
- Each field's first action is judged before any is done.
"""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypedDict, TypeVar

from harness.browser.answers import field
from harness.browser.caller import CheckOptions
from harness.browser.failures import refusal
from harness.browser.task.events import Events, OptionsToJudge
from harness.browser.task.page import TaskPage
from harness.browser.tool_schema import About
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.results import ActionResult, NotSet
from harness.tunnel.frames import Json, ProtocolError

T = TypeVar("T")

MAX_SECONDS = 35  # No field is begun later, so that the call ends before a client gives up on it.
_TICKED = dict.fromkeys(("true", "on", "yes", "checked", "1"), True)
_TICKED |= dict.fromkeys(("false", "off", "no", "unchecked", "0"), False)
# After these, the next field can still be tried.
_OF_ONE_FIELD = ("not_actionable", "stale_ref", "invalid_argument", "denied", "rule_error")
_SHORTFALLS = ("text_in_part", "text_differs", "text_unchecked", "slider_missed")
_DEFAULTS: dict[str, Json] = {
    "type": {"submit": False},
    "click": {"how": "single", "drag_to": None},
    "press": {"ref": None},
}
_NO_CHOICE = "It has no single choice with that whole label; click it, and see its choices."


class Field(TypedDict):
    ref: Annotated[str, About(longest=200)]
    value: Annotated[
        str | bool | list[str],
        About("Its text, its option's label, or true or false for a box.", longest=10_000),
    ]


@dataclass
class _Step:
    """One action, which the caller has allowed."""

    action: str
    given: Json
    check_options: CheckOptions | None


class Forms:
    def __init__(
        self, page: TaskPage, visit: Visit, events: Events, note_typed: Callable[[str], None]
    ) -> None:
        self._page, self._visit, self._events, self._note_typed = page, visit, events, note_typed

    async def select(self, **given: object) -> ActionResult:
        check = self._visit.caller.check_options
        return await _choosing(lambda more: self._page.act("select", **given, **more), check)

    async def fill(self, fields: list[Field]) -> ActionResult:
        clock = self._visit.record.approvals.clock
        ends, to_check = clock() + MAX_SECONDS, dict[str, Json]()
        labelled = [{"ref": one["ref"], "label": str(one["value"])} for one in fields]
        kinds = await self._ask("fieldKind", labelled)
        steps = [self._first_step(one, kind) for one, kind in zip(fields, kinds, strict=True)]
        for number, (one, kind, step) in enumerate(zip(fields, kinds, steps, strict=True)):
            try:
                if isinstance(step, Refusal):
                    raise step
                if clock() > ends:
                    raise Refusal("not_actionable", "The call ran out of time before it.")
                to_check.pop(one["ref"], None)
                if await self._set(one, kind["kind"], step):
                    to_check[one["ref"]] = _wanted(step)
            except Refusal as refused:
                self._not_set(one["ref"], refused.reason)
                if refused.code not in _OF_ONE_FIELD:
                    for later in fields[number + 1 :]:
                        self._not_set(later["ref"], "The call ended before it.")
                    raise
        if len(self._events.not_set) == len(fields):
            raise Refusal("not_actionable", "No field was set as asked; not_set says why.")
        result = await self._page.act("settle")
        held = await self._ask("holdsValue", list(to_check.values()))
        for ref, answer in zip(to_check, held, strict=True):
            if answer.get("holds") is False:
                self._not_set(ref, "It was set, but the page has changed it since.")
        if self._events.not_set:
            told = "Some fields were not set; see not_set."
            result["incomplete"] = f"{told} {result.get('incomplete', '')}".strip()
        return result

    def _first_step(self, one: Field, about: Json) -> _Step | Refusal:
        """Raises Refusal if the caller forbids it, and returns one if it cannot be done."""
        ref, value = one["ref"], one["value"]
        match about.get("kind"), value:
            case None, _:
                return refusal("stale_ref")
            case "menu", _:
                return self._allowed("select", ref=ref, option=value)
            case _, list():
                return Refusal("invalid_argument", "Only the browser's own menu takes a list.")
            case "box", str(word) if word.strip().lower() in _TICKED:
                return self._allowed_tick(ref, _TICKED[word.strip().lower()])
            case "box", _:
                return Refusal("invalid_argument", "A box or a radio button takes true or false.")
            case "choices", _:
                choice = field(about, "choice", str)[:200]
                if not choice:
                    return Refusal("not_actionable", _NO_CHOICE)
                return self._allowed_tick(choice, True)
            case "opening", _:
                return self._allowed("click", ref=ref)
            case "text" | "suggesting", _:
                return self._allowed("type", ref=ref, text=value)
        raise ProtocolError("a field is of no known kind")

    async def _set(self, one: Field, kind: str, step: _Step) -> bool:
        """Whether the field itself will show its value. Raises Refusal."""
        ref, has_list = one["ref"], kind in ("opening", "suggesting")
        if step.action == "type":
            self._note_typed(step.given["text"])
        await self._do(ref, step, look=has_list)
        if kind == "text":
            await self._ask("commitText", [{"ref": ref}])
        if not has_list:
            return True
        asked = [{"ref": ref, "label": one["value"]}]
        (found,) = await self._ask("openChoice", asked)
        choice = field(found, "choice", str)[:200] if found else ""
        if choice and not found.get("held"):
            await self._do(ref, self._allowed("click", ref=choice), look=True)
        if kind == "opening":
            await self._close_list(ref, asked)
            if not choice:
                raise Refusal("not_actionable", _NO_CHOICE)
        if not choice and found.get("open"):
            self._events.add_notice(f"{ref}: The text was typed, but no suggestion was chosen.")
        return not choice

    async def _close_list(self, ref: str, asked: list[Json]) -> None:
        """One that stays open would cover the other fields."""
        if (await self._ask("openChoice", asked))[0].get("open"):
            with contextlib.suppress(Refusal):
                await self._do(ref, self._allowed("press", key="Escape"), look=True)

    def _allowed(self, action: str, **given: object) -> _Step:
        check = self._visit.caller.check_step
        check_options = check(f"browser_{action}", given) if check else None
        return _Step(action, _DEFAULTS.get(action, {}) | given, check_options)

    def _allowed_tick(self, ref: str, value: bool) -> _Step:
        self._allowed("click", ref=ref)
        return _Step("tick", {"ref": ref, "value": value}, None)

    async def _do(self, ref: str, step: _Step, *, look: bool) -> None:
        def attempt(more: Json) -> Awaitable[list[str]]:
            return self._page.step(step.action, step.given | more, ref, look=look)

        notices = await _choosing(attempt, step.check_options if step.action == "select" else None)
        if set(notices) & set(_SHORTFALLS):
            raise Refusal("not_actionable", "It may not hold that value; see notices.")

    async def _ask(self, question: str, fields: list[Json]) -> list[Json]:
        answer = await self._page.ask("fields", question=question, fields=fields)
        answers = field(answer, "answers", list)
        if len(answers) != len(fields) or not all(isinstance(one, dict) for one in answers):
            raise ProtocolError("there is not one answer for each field")
        return answers

    def _not_set(self, ref: str, reason: str) -> None:
        self._events.not_set.append(NotSet(ref=ref, reason=reason))


def _wanted(step: _Step) -> Json:
    name = {"type": "text", "select": "option", "tick": "value"}[step.action]
    return {"ref": step.given["ref"], "value": step.given[name]}


async def _choosing(attempt: Callable[[Json], Awaitable[T]], check: CheckOptions | None) -> T:
    """A caller that judges options is first told which the page would take the words for."""
    if check is None:
        return await attempt({})
    try:
        return await attempt({"permitted": []})
    except OptionsToJudge as found:
        check(found.names)
        return await attempt({"permitted": found.names})
