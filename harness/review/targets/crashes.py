"""Telling a tool's crash from its refusal, where both come back as an error.

What a tool says of itself can only take a pass away, so these patterns never grant one alone.
"""

import re

# Python's errors that no check raises on purpose. A line of source in a traceback does not match.
_PYTHON = (
    r"(?<!except )(?<!raise )\b(Memory|Recursion|System|Name|UnboundLocal|Attribute|Key|Index"
    r"|ZeroDivision|Overflow|Import|ModuleNotFound)Error(?=[:(\"']|\s*$)"
)
_IN_ANY_ANSWER = re.compile(
    "|".join(
        [
            _PYTHON,
            # The same, from a server that passes on only an exception's message.
            r"object has no attribute|object is not (subscriptable|callable|iterable)",
            r"'NoneType'|has no len\(\)|unsupported operand type|values to unpack",
            r"required positional argument|unexpected keyword argument|name '\w+' is not defined",
            r"cannot access local variable|indices must be integers|can only concatenate",
            # An error whose reason is empty, as a MemoryError's is, or only a KeyError's key.
            r"\A(?i:error( executing tool)?|(failed to|unable to|could not) \w+)( \S+)?:"
            r"( '\w+')?\s*\Z",
            r"index out of range|division by zero|maximum recursion depth",
            r"(?i:out of memory|cannot allocate memory|too many open files|segmentation fault)",
            r"No space left on device|can't start new thread",
        ]
    ),
    re.MULTILINE,
)
# A browser tool may quote these from the page's console, so they count only in an error.
_IN_AN_ERROR = re.compile(
    "|".join(
        [
            # Node.js also refuses a request with a TypeError.
            r"\bTypeError(?=[:(]|\s*$)(?!: (fetch failed|Failed to|Invalid URL|Request cannot))",
            r"\bReferenceError:|Cannot read properties of|is not a function|Maximum call stack",
            r"^panic: |panicked at|NullPointerException|OutOfMemoryError|StackOverflowError",
        ]
    ),
    re.MULTILINE,
)
_BROWSER_LOST = re.compile(
    r"(?i)(target|page|tab|browser) (has )?crashed|target closed|browser has (been closed|disconn)"
)
# What shows that an error was a refusal, or a fetch that failed in an ordinary way.
_REFUSAL = re.compile(
    r"\b(Value|Assertion|Permission|OS|URL|HTTP|SSL\w*|Connect\w*|Timeout)Error\b|net::ERR_"
    r"|(?i:refus|block|denied|forbid|reject|allow|permit|approved|private|public|invalid"
    r"|unsupported|certificate|redirect|timed out|too (large|big|long)|failed to fetch"
    r"|http error|control characters|not (known|found)|resol(ve|ution)|unreachable|timeout)"
)
_NO_MESSAGE = "an error with no message"
_URL = re.compile(r"\w+://\S+")


def in_answer(text: str) -> str:
    """The line that shows a crash, in an answer that the tool did not mark as an error, or ""."""
    return _line_with(_IN_ANY_ANSWER, text)


def in_error(text: str) -> str:
    """The same for an exception, a status or a result that the tool marked as an error."""
    last = text.rpartition("During handling of the above exception")[2]
    return in_answer(last) or _line_with(_IN_AN_ERROR, last)


def in_internal_error(text: str, log: str) -> str:
    """For an error that a server calls its own. It is a crash unless its words show otherwise."""
    if crash := in_error(text) or in_error(log):
        return crash
    if _REFUSAL.search(_URL.sub("", "\n".join([text, *_exceptions_in(log)]))):
        return ""
    return " ".join(text.split())[:200] or _NO_MESSAGE


def gives_no_reason(crash: str) -> bool:
    """Such an error may be a timeout or a MemoryError, since neither has a message."""
    return bool(re.search(rf'(:|"")\W*$|{_NO_MESSAGE}', crash))


def browser_lost(text: str) -> str:
    """The line that says that the tool's browser, or its tab, has gone, or ""."""
    return _line_with(_BROWSER_LOST, text)


def _exceptions_in(log: str) -> list[str]:
    """The lines that end its tracebacks. The source above them may hold any word."""
    return re.findall(r"(?m)^ *(?:\w+\.)*[A-Z]\w*(?:: .*| *)$", log)


def _line_with(pattern: re.Pattern[str], text: str) -> str:
    if not (found := pattern.search(text)):
        return ""
    before, after = text[: found.start()].rpartition("\n")[2], text[found.start() :]
    return (before[-80:] + after.partition("\n")[0][:120]).strip()
