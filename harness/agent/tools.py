"""The tools as a model sees them, defined once for the agent and for MCP."""

from dataclasses import dataclass, field

from harness.browser.results import MAX_CHARS, MAX_OFFSET
from harness.tunnel.frames import Json


@dataclass(frozen=True)
class Tool:
    """`grant` names what it runs in. The operator supplies that; no argument can."""

    name: str
    grant: str
    description: str
    required: Json = field(default_factory=dict)
    optional: Json = field(default_factory=dict)
    read_only: bool = False

    @property
    def schema(self) -> Json:
        return {
            "type": "object",
            "properties": self.required | self.optional,
            "required": list(self.required),
            "additionalProperties": False,
        }


def _text(description: str, limit: int = 200) -> Json:
    return {"type": "string", "description": description, "maxLength": limit}


def _flag(description: str) -> Json:
    return {"type": "boolean", "description": description}


_URL = {"url": {"type": "string", "description": "An http or https URL on an approved host."}}
_REF = {"ref": _text("An element's ref from the latest snapshot, such as 1e5.")}
_PAGING = {
    "offset": {
        "type": "integer",
        "minimum": 0,
        "maximum": MAX_OFFSET,
        "description": "Where to start: a result's next_offset.",
    },
    "max_chars": {"type": "integer", "minimum": 1, "maximum": MAX_CHARS},
}
_LINKS = {"links": _flag("Also list the page's links.")}
_KEY = {"key": _text("Such as Enter, Tab, Escape or ArrowDown.", 40)}
_TAB = {"type": "integer", "minimum": 0}

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "browse_page",
            "browser",
            "Read a web page's visible text, in a fresh browser that remembers nothing.",
            _URL,
            _PAGING | _LINKS,
            read_only=True,
        ),
        Tool(
            "run_python",
            "python",
            "Run a Python program with no network, and return what it prints.",
            {"code": _text("The program.", 100_000)},
        ),
        Tool(
            "browser_open", "task", "Open a URL to work on. Returns its accessibility tree.", _URL
        ),
        Tool(
            "browser_snapshot",
            "task",
            "The open page's accessibility tree, with refs to act on.",
            {},
            _PAGING,
            read_only=True,
        ),
        Tool("browser_read", "task", "The open page's text.", {}, _PAGING | _LINKS, read_only=True),
        Tool("browser_click", "task", "Click an element.", _REF),
        Tool(
            "browser_type",
            "task",
            "Replace the text in a field.",
            _REF | {"text": _text("The new text.", 10_000)},
            {"submit": _flag("Press Enter afterwards.")},
        ),
        Tool(
            "browser_select", "task", "Choose from a menu.", _REF | {"option": _text("Its label.")}
        ),
        Tool("browser_press", "task", "Press a key.", _KEY),
        Tool("browser_back", "task", "Go back one page."),
        Tool(
            "browser_tabs",
            "task",
            "List the tabs, or switch to one or close one by its number.",
            {},
            {"select": _TAB, "close": _TAB},
        ),
        Tool(
            "browser_screenshot",
            "task",
            "A picture of the open page, for what the tree cannot show.",
            {},
            {
                "format": {"enum": ["png", "jpeg", "webp"], "type": "string"},
                "full_page": _flag("Beyond the viewport too."),
            },
            read_only=True,
        ),
        Tool(
            "browser_sign_in",
            "task",
            "Sign in on the open page with a saved login. You never see the password.",
            {"name": _text("The login's name.", 64)},
        ),
    )
}
