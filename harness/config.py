"""Reading the TOML files that people write: policies, review targets and attacks."""

import codecs
import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.errors import ConfigError

FilePath = str | os.PathLike[str]
Kinds = Mapping[str, type | tuple[type, ...]]
NUMBER = (int, float)
_TYPE_NAMES = {
    str: "text in quotes",
    int: "a whole number",
    float: "a decimal",
    bool: "true or false",
    list: "a list in [brackets]",
    dict: "a table",
}
# Patterns for the parser's message, a newline, then the line at fault. The first match is used.
_SYNTAX_ADVICE = {
    r"\n\s*```": "Remove the Markdown fence around it.",
    "Cannot (overwrite|declare|mutate|redefine)|Duplicate": (
        "A key or a [table] is given twice. Keep one, and put several values in one [list]."
    ),
    "[\u00a0\u202f\u3000]": "Replace its non-breaking spaces with plain ones.",
    "[\u200b\ufeff]": "That line holds an invisible character. Type it again.",
    "^(Unescaped|Invalid hex|Escaped char)": "Write each backslash twice, or use 'single quotes'.",
    "[\u2018\u2019\u201c-\u201e]": 'Text goes in straight quotes, as in name = "a".',
    r"\n\s*(//|;)": "A comment starts with #.",
    r"^Invalid value.*\n.*=\s*(True|False|TRUE|FALSE|yes|no)\b": "Write true or false.",
    "^Unclosed array": "Put a comma between the items of a list, and close it with ].",
    "^Unclosed inline": "Keep a { table } on one line, with commas between its keys.",
    '^(Unterminated|Illegal character|Found invalid|Expected "\'")': "Close its quotes.",
    "^Expected '=' after": "Write each setting as key = value.",
    r"^Expected '\]": "Write a table's name as [name], on a line of its own.",
    "^Invalid value": 'A value is a number, true, false, a [list] or text in quotes: name = "a".',
    "^Expected newline": "Give one value on each line: text in quotes, and numbers with no unit.",
    "": "Fix that line.",
}


def read_text(path: FilePath) -> str:
    """UTF-8, or UTF-16 as Windows tools save it."""
    try:
        data = Path(path).expanduser().read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        return text.replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: FilePath, kinds: Kinds, required: Iterable[str] = ()) -> dict[str, Any]:
    """Read version 1 of a format. Returns its table without the version."""
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().split("\n")[-1]
        remedy = next(
            fix for pattern, fix in _SYNTAX_ADVICE.items() if re.search(pattern, f"{error}\n{line}")
        )
        raise ConfigError(f"{path} is not valid TOML: {error}. {remedy}") from None
    version = table.pop("version", None)
    if type(version) is int and version > 1:
        raise ConfigError(f"{path} is version {version}, and this harness reads 1. Upgrade it.")
    if type(version) is not int or version != 1:
        raise ConfigError(f"{path} must begin with the line: version = 1")
    return check_table(table, kinds, str(path), required)


def check_table(
    table: object, kinds: Kinds, where: str, required: Iterable[str] = ()
) -> dict[str, Any]:
    """A misspelt key is an error: ignoring it could leave a guard off without a word."""
    if not isinstance(table, dict):
        raise ConfigError(f"{where} must be a table of keys and values.")
    for key, value in table.items():
        if key not in kinds:
            similar = difflib.get_close_matches(key.lower(), kinds, 1)
            hint = f"Did you mean {similar[0]}?" if similar else f"The keys are {', '.join(kinds)}."
            raise ConfigError(f"{where}: unknown key {key!r:.60}. {hint}")
        kind = kinds[key]
        allowed = kind if isinstance(kind, tuple) else (kind,)
        if type(value) not in allowed:
            raise ConfigError(
                f"{where}: {key} must be {' or '.join(_TYPE_NAMES[one] for one in allowed)}."
            )
    if absent := [key for key in required if table.get(key, "") == ""]:
        raise ConfigError(f"{where}: add the missing {' and '.join(absent)}.")
    return table


def check_texts(table: Mapping[str, Any], where: str) -> None:
    """For a table whose keys are the user's own, such as variables or headers."""
    for key, value in table.items():
        if not isinstance(value, str):
            shown = json.dumps(value) if isinstance(value, int | float) else "..."
            raise ConfigError(f'{where}: {key} must be text in quotes, as in {key} = "{shown}".')
