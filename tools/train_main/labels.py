"""Which lines of a page its labelled main content came from."""

import re
from collections import Counter, defaultdict

import numpy as np

RUN = 3  # Words. A shorter match could be chance.
NEAR = 3  # Lines.


def split(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def shared_runs(page: list[str], content: list[str]) -> list[tuple[int, int, int]]:
    """Each run of words that both have, as its length and its two starts. The longest is first."""
    starts = defaultdict(list)
    for start in range(len(content) - RUN + 1):
        starts[tuple(content[start : start + RUN])].append(start)
    found = []
    for here in range(len(page)):
        for there in starts.get(tuple(page[here : here + RUN]), [])[:60]:
            if here and there and page[here - 1] == content[there - 1]:
                continue
            length, most = RUN, min(len(page) - here, len(content) - there)
            while length < most and page[here + length] == content[there + length]:
                length += 1
            found.append((length, here, there))
    return sorted(found, key=lambda run: -run[0])


def label(texts: list[str], main_content: str) -> np.ndarray:
    """The share of each line's words that are in the content. A word of it is used only once."""
    lines, content = [split(text) for text in texts], split(main_content)
    page, sizes = [word for line in lines for word in line], [len(line) for line in lines]
    matched, used = np.zeros(len(page), bool), np.zeros(len(content), bool)
    for length, here, there in shared_runs(page, content):
        free = np.flatnonzero(~matched[here : here + length] & ~used[there : there + length])
        if len(free) >= RUN:
            matched[here + free] = used[there + free] = True
    owners = np.repeat(np.arange(len(lines)), sizes)
    labels = np.bincount(owners, matched, len(lines)) / np.maximum(sizes, 1)
    if not len(sure := np.flatnonzero(labels > 0.5)):
        return labels

    # A line too short for a run counts if it is a line of the content, or is near one.
    left = Counter(word for word, is_used in zip(content, used, strict=True) if not is_used)
    whole = {tuple(split(line)) for line in main_content.splitlines()}
    rest = [at for at, line in enumerate(lines) if line and not labels[at]]
    for distance, at in sorted((np.abs(sure - at).min(), at) for at in rest):
        words = Counter(lines[at])
        if (distance <= NEAR or tuple(lines[at]) in whole) and all(
            left[word] >= count for word, count in words.items()
        ):
            labels[at] = 1
            left.subtract(words)
    return labels
