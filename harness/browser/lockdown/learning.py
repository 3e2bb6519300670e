"""`learn=FILE`: watching a job, and working out the rules that permit it."""

import atexit
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlencode

from harness.browser.lockdown.learnt_file import LearntFile, Note
from harness.errors import ConfigError
from harness.policy.generalising import Generaliser, authority
from harness.policy.masking import MASK, Mask
from harness.policy.patterns import ACTION_FIELDS, looks_random
from harness.policy.requests import RequestRules, Seen
from harness.policy.rule_syntax import MAX_FIELD, METHODS, READS
from harness.results import AuditEvent

MAX_ENTRIES = 200  # Of writes, of hosts, and of each host's headers.
MAX_REFUSED = 30
MAX_FIELDS = 5
_MEANINGS = {
    "POST": "Sends something",
    "PUT": "Replaces something",
    "PATCH": "Changes something",
    "DELETE": "Deletes something",
    "WEBSOCKET": "Opens a WebSocket, which can then carry anything",
}


@dataclass
class _Write:
    methods: set[str] = field(default_factory=set)
    fields: dict[str, None] = field(default_factory=dict)
    is_expressible: bool = True
    actions: set[tuple[str, str]] = field(default_factory=set)  # Such as do=save.
    free: set[str] = field(default_factory=set)  # Fields named like an action, that held data.


class Learner:
    def __init__(self, file: LearntFile, mask: Mask) -> None:
        self._file, self._generaliser = file, Generaliser(mask)
        self._writes: dict[str, _Write] = {}  # By their rules, less the methods.
        self._reads: dict[str, set[str]] = {}  # The methods, by host and port.
        self._headers: dict[str, set[str]] = {}
        self._refused: dict[str, None] = {}
        self._is_cut = False

    def note_typed(self, text: str, is_finished: bool = True) -> None:
        self._generaliser.note_typed(text, is_finished)

    def note_decision(self, event: AuditEvent) -> None:
        is_unapproved = event.get("code") in ("host_not_allowed", "address_not_allowed")
        if is_unapproved and len(self._refused) < MAX_REFUSED:
            host = event["host"]
            # A page can write what it knows into a name under its own domain.
            if MASK not in host and not any(
                map(self._generaliser.is_private, host.split(".")[:-2])
            ):
                self._refused[authority(host, event["port"])] = None

    def permitted(self, request: Seen) -> None:
        method, host, port, target, field_names, _ = request
        site = authority(host, port)
        if not self._reads:
            atexit.register(self.save)  # A kernel that is shut down closes no browser.
        if self._has_room(self._reads, site):
            self._reads.setdefault(site, {"GET"}).update({method} & {"OPTIONS"})
        if method not in READS:
            as_sent, *others = self._generaliser.targets(target)
            is_expressible = _permits(f"{method} {site}{as_sent}", method, host, port, target)
            for rule in (site + pattern for pattern in (*others, as_sent)):
                if self._has_room(self._writes, rule):
                    write = self._writes.setdefault(rule, _Write())
                    write.methods.add(method)
                    names = dict.fromkeys(filter(self._is_a_name, field_names))
                    write.fields = write.fields or names
                    write.is_expressible &= is_expressible
                    self._note_actions(write, request)
        self._generaliser.note_target(target)

    def lacks_rule(self, method: str, host: str, port: int, target: str) -> None:
        """While learning, nothing is refused for that."""

    def own_header(self, host: str, port: int, name: str, *, passed: bool) -> None:
        if re.fullmatch("[a-z0-9_-]+", name) and self._is_a_name(name):
            names = self._headers.setdefault(authority(host, port), set())
            if len(names) < MAX_ENTRIES:
                names.add(name.title())

    def save(self) -> None:
        """Raises ConfigError if the file cannot be written."""
        atexit.unregister(self.save)
        self._file.write(
            writes=[_explained(rule, write) for rule, write in self._writes.items()],
            reads=[f"{_listed(methods)} {site}/*?*" for site, methods in self._reads.items()],
            headers=[f"{site} {','.join(sorted(names))}" for site, names in self._headers.items()],
            refused=list(self._refused),
            is_cut=self._is_cut,
        )

    def _note_actions(self, write: _Write, request: Seen) -> None:
        """Those of the query too, since many servers let the body overrule the query."""
        in_query = [(k.lower(), v) for k, v in parse_qsl(request.target.partition("?")[2])]
        for name, value in [*request.fields, *in_query]:
            if name not in ACTION_FIELDS:
                continue
            is_data = len(value) > MAX_FIELD or "{" in self._generaliser.path(quote(value))
            if is_data or len(write.actions) >= MAX_ENTRIES:
                write.free.add(name)
            else:
                write.actions.add((name, value))

    def _is_a_name(self, text: str) -> bool:
        """A page chooses its fields' and headers' names, and might make one of what it knows."""
        words = re.split(r"[-_.\[\]]", text)
        return (
            bool(re.fullmatch(r"[\w.\[\]-]{1,64}", text, re.A))
            and not any(len(word) > 6 and looks_random(word) for word in words)
            and not self._generaliser.is_private(text)
        )

    def _has_room(self, table: dict[str, _Write] | dict[str, set[str]], key: str) -> bool:
        has_room = key in table or len(table) < MAX_ENTRIES
        self._is_cut |= not has_room
        return has_room


def _permits(rule: str, method: str, host: str, port: int, target: str) -> bool:
    try:
        return RequestRules([rule]).judge(method, host, port, target).effect == "permit"
    except ConfigError:
        return False


def _listed(methods: set[str]) -> str:
    return ",".join(method for method in METHODS if method in methods)


def _explained(rule: str, write: _Write) -> Note:
    text = f"{_listed(write.methods)} {rule}"
    if not write.is_expressible:
        return Note("", f"No rule can permit this, since servers read it in several ways: {text}")
    if actions := sorted(action for action in write.actions if action[0] not in write.free):
        text += f" with {urlencode(actions)}"
    meaning = _MEANINGS[max(write.methods, key=METHODS.index)]
    names = list(write.fields)
    listed = ", ".join([*names[:MAX_FIELDS], "..."] if len(names) > MAX_FIELDS else names)
    return Note(text, f"{meaning}, with the fields {listed}" if names else meaning)
