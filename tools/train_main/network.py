"""The network of harness/guest/browser/main/network.js, and its training."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

UNITS = 16
EPOCHS = 10
PAGES_A_STEP = 4
RATE = 0.005
DECAY = 0.3
DROPOUT = 0.25  # Of features, for a whole page at a time.
F_WEIGHT = 2  # Of the page's F1 in the loss, beside each line's cross-entropy.
Weights = dict[str, np.ndarray]


@dataclass
class Example:
    """One page. Each array has a row for each line."""

    features: np.ndarray  # Standardised.
    terms: sparse.csr_array
    groups: list[tuple[sparse.csr_array, sparse.csr_array]]  # See `grouping`.
    words: np.ndarray
    labels: np.ndarray  # The share of the line's words that are main content.


def grouping(keys: np.ndarray, weights: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """One matrix that takes each group's mean, and one that hands it back to the group's lines."""
    group, line = np.unique(keys, return_inverse=True)[1], np.arange(len(keys))
    shares = (weights / np.bincount(group, weights)[group]).astype("f")
    return sparse.csr_array((shares, (group, line))), sparse.csr_array(
        (np.ones_like(shares), (line, group))
    )


def forward(net: Weights, features: np.ndarray, page: Example) -> tuple[np.ndarray, ...]:
    first = np.maximum(features @ net["first"] + page.terms @ net["terms"] + net["firstBias"], 0)
    own, before, after, *grouped = net["second"]
    second = first @ own + net["secondBias"]
    second[1:] += first[:-1] @ before
    second[:-1] += first[1:] @ after
    for (mean, spread), matrix in zip(page.groups, grouped, strict=True):
        second += spread @ (mean @ first @ matrix)
    second = np.maximum(second, 0)
    odds = np.clip(second @ net["last"] + net["lastBias"], -30, 30)
    return first, second, 1 / (1 + np.exp(-odds))


def loss_slope(chances: np.ndarray, page: Example) -> np.ndarray:
    """By each line's log-odds. Every page counts about the same, however long it is."""
    words, labels = page.words, page.labels
    wanted = max(words @ labels, 50)
    weights = np.minimum((words + 1) / wanted, 0.1)
    others = weights @ (1 - labels)
    weights = weights * np.where(labels < 0.5, min(1, 3 / (others + 1e-9)), 1)
    below = wanted + words @ chances
    score = 2 * (words * labels) @ chances / below
    gain = words * (2 * labels - score) / below * chances * (1 - chances)
    return (weights * (chances - labels) - F_WEIGHT * gain).astype("f")


def gradients(net: Weights, features: np.ndarray, page: Example) -> Weights:
    first, second, chances = forward(net, features, page)
    by_odds = loss_slope(chances, page)
    by_second = np.outer(by_odds, net["last"]) * (second > 0)
    # For each matrix of the second layer, the slope of the loss by what it makes of each line.
    edge = np.zeros_like(by_second[:1])
    slopes = [by_second, np.vstack([by_second[1:], edge]), np.vstack([edge, by_second[:-1]])]
    slopes += [mean.T @ (spread.T @ by_second) for mean, spread in page.groups]
    by_first = sum(slope @ matrix.T for slope, matrix in zip(slopes, net["second"], strict=True))
    by_first *= first > 0
    return {
        "first": features.T @ by_first,
        "terms": page.terms.T @ by_first,
        "firstBias": by_first.sum(axis=0),
        "second": np.array([first.T @ slope for slope in slopes]),
        "secondBias": by_second.sum(axis=0),
        "last": by_odds @ second,
        "lastBias": by_odds.sum(),
    }


def train(pages: list[Example], seed: int) -> Weights:
    """By AdamW."""
    random = np.random.default_rng(seed)
    inputs, sources = pages[0].features.shape[1], 3 + len(pages[0].groups)
    net = {
        "first": random.normal(0, inputs**-0.5, (inputs, UNITS)),
        "terms": np.zeros((pages[0].terms.shape[1], UNITS)),
        "firstBias": np.zeros(UNITS),
        "second": random.normal(0, (sources * UNITS) ** -0.5, (sources, UNITS, UNITS)),
        "secondBias": np.zeros(UNITS),
        "last": random.normal(0, UNITS**-0.5, UNITS),
        "lastBias": np.zeros(()),
    }
    net = {name: values.astype("f") for name, values in net.items()}
    speed, power = ({name: np.zeros_like(values) for name, values in net.items()} for _ in range(2))
    steps = EPOCHS * len(pages) // PAGES_A_STEP
    for step in range(steps):
        batch = []
        for at in random.integers(len(pages), size=PAGES_A_STEP):
            shown = ((random.random(inputs) > DROPOUT) / (1 - DROPOUT)).astype("f")
            batch.append(gradients(net, pages[at].features * shown, pages[at]))
        for name, values in net.items():
            slope = sum(one[name] for one in batch)
            speed[name] += 0.1 * (slope - speed[name])
            power[name] += 0.01 * (slope**2 - power[name])
            floor = 1e-3 if name == "terms" else 1e-6  # So that a rare term moves slowly.
            change = speed[name] / (np.sqrt(power[name] / (1 - 0.99 ** (step + 1))) + floor)
            values -= RATE * (1 - step / steps) * (change + DECAY * values)
    return net
