"""Matching a fact widely: under every spelling that may have the same effect.

The rule's text and the call's are each put in all their forms. They match if any two forms do.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from harness.agent.cedar import keys
from harness.agent.cedar.canonical import unescaped
from harness.agent.cedar.patterns import exactly, matches
from harness.policy import paths
from harness.policy.urls import UrlError, parse_url

MAX_DECODINGS = 8


class WideTest:
    """A rule's test of one fact. `written` is its pattern, and `meant` the same without slips."""

    def __init__(self, fact: str, written: str, meant: str) -> None:
        self.fact = fact
        self._written = written
        self._patterns = _pattern_forms(fact, meant)

    def passes_as_written(self, context: Mapping[str, Any]) -> bool:
        return matches(self._written, str(context[self.fact]))

    def passes(self, forms: set[str]) -> bool:
        if self.fact == "key":
            return any(keys.presses(form, self._written) for form in forms)
        return any(matches(pattern, form) for pattern in self._patterns for form in forms)


class CallForms:
    """The forms of one call's facts. `chosen` is as in `Rules.judge`."""

    def __init__(self, arguments: Mapping[str, Any], chosen: Iterable[str]) -> None:
        self._arguments = arguments
        self._chosen = {_label(text) for text in chosen}

    def of(self, fact: str, context: Mapping[str, Any]) -> set[str]:
        """Raises UrlError."""
        value = context.get(fact)
        if not isinstance(value, str):
            return set()
        match fact:
            case "path" | "name" | "download":
                return {paths.folded(value)}
            case "query":
                return {query.removeprefix("?") for query in self._queries}
            case "url":
                page = context["origin"] + paths.folded(context["path"])
                return {page + end for end in self._ends}
            case "option":
                return {_label(value)} | self._chosen
            case _:
                return {value}

    @cached_property
    def _queries(self) -> set[str]:
        return _query_forms(parse_url(self._arguments["url"]).query)

    @cached_property
    def _ends(self) -> set[str]:
        """What follows the path. A server never sees the fragment, but the page's scripts do."""
        url = parse_url(self._arguments["url"])
        return self._queries | _query_forms(url.href.removeprefix(url.origin + url.path))


def _pattern_forms(fact: str, pattern: str) -> set[str]:
    match fact:
        case "path":
            return _with_either_ending({paths.folded(unescaped(pattern))})
        case "query":
            return {paths.caseless(form) for form in _decoded_patterns(pattern)}
        case "url":
            # Only what follows the first `?`, `#` or wildcard can be part of a query.
            start = re.split("[?#*]", pattern)[0]
            ends = _decoded_patterns(pattern.removeprefix(start))
            return _with_either_ending({paths.folded(unescaped(start + end)) for end in ends})
        case "option":
            return {_label(pattern)}
        case "name" | "download":
            return {paths.folded(pattern)}
        case _:
            return {pattern}


def _label(text: str) -> str:
    """As a person reads it: without letter case, invisible characters or extra white space."""
    visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return " ".join(paths.caseless(visible).split())


def _query_forms(query: str) -> set[str]:
    """The query decoded any number of times, as UTF-8 or Latin-1, with `+` kept or as a space."""
    forms = {query, unescaped(query)}
    for _ in range(MAX_DECODINGS):
        forms.add(unquote(query, "latin-1"))
        query = unquote(query)
        forms.add(query)
    if unquote(query) != query:
        raise UrlError("denied", "That URL is escaped too many times over to judge; simplify it.")
    forms |= {form.replace("+", " ") for form in forms}
    return {fold(form) for form in forms for fold in (paths.caseless, paths.folded)}


def _decoded_patterns(pattern: str) -> set[str]:
    """The pattern as written and decoded, with `+` kept or as a space."""
    kept, spaced = [], []
    for written in pattern.split("*"):
        decoded = written
        for _ in range(MAX_DECODINGS):
            decoded = exactly(unquote(decoded))
        if any(char.isalnum() for char in decoded):
            kept.append(decoded)
            spaced.append(decoded.replace("+", " "))
        else:  # A rule against "*%2e*" is about the escape, and not about every dot.
            kept.append(written)
            spaced.append(written)
    return {pattern, "*".join(kept), "*".join(spaced)}


def _with_either_ending(patterns: set[str]) -> set[str]:
    """Where a pattern names one page, a slash at the end of its path makes no difference."""
    forms = set(patterns)
    for pattern in patterns:
        if "*" not in pattern:
            page, mark, query = pattern.partition("?")
            forms |= {page.rstrip("/") + slash + mark + query for slash in ("", "/")}
            forms |= {pattern.rstrip("/") + slash for slash in ("", "/")}
    return forms
