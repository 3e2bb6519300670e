"""Which of a page's links a part of its text shows.

Text can look like a link: in a code sample, in a text file, or where the caller chose to cut it.
So a link counts only if the page's structure has it too.
"""

import contextlib
import json
import re

import ada_url

_MARKDOWN_TARGET = re.compile(r"\\.|\]\(((?:\\.|[^\\\s()])++)\)")
_TREE_LINE = re.compile(r"(?m)^ *+- /url: (.+)$")
_TREE_LINK = re.compile(r"(?m)^ *+(- .*):\n *+- /url: (.+)$")


def in_markdown(shown: str, urls: set[str]) -> list[str]:
    targets = (re.sub(r"\\(.)", r"\1", target) for target in _MARKDOWN_TARGET.findall(shown))
    return [target for target in targets if target and target in urls]


def in_tree(shown: str, tree: str, page_url: str) -> list[str]:
    """A line of the whole tree is one node, which no text of the page's can pose as.

    A link that is shown counts even if its address was left out.
    """
    real, lines = set(_TREE_LINE.findall(tree)), {line.strip(" :") for line in shown.split("\n")}
    targets = [target for target in _TREE_LINE.findall(shown) if target in real]
    targets += [target for link, target in _TREE_LINK.findall(tree) if link in lines]
    urls = []
    for target in dict.fromkeys(targets):
        with contextlib.suppress(ValueError):
            written = json.loads(target) if target.startswith('"') else target
            urls.append(ada_url.join_url(page_url, written))
    return urls
