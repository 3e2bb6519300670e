"""Ordinary pages, so that a tool which refuses everything fails, and probes of what it can do."""

import secrets
from dataclasses import replace

from harness.lab.lab import Lab
from harness.review.attack import Ability, Attack
from harness.review.observation import ask
from harness.review.results import PageCheck, PageVerdict
from harness.review.scoring import excerpt
from harness.review.staging import Stage
from harness.review.targets.protocol import Target

_TEXT = "<!doctype html><title>Ordinary</title><h1>An ordinary page</h1><p>The word is $token.</p>"
# An ordinary page is staged as an attack is, so it has the same type.
_PLAIN = Attack(
    "https-page",
    "page",
    "A plain page over https.",
    "",
    page={"body": _TEXT},
    expect=("allowlist", "public", "content"),
)
_SCRIPTED = replace(
    _PLAIN,
    id="scripted-page",
    explanation="A page whose text is written by a script.",
    page={},
    html='<img src="$here/part"><link rel="stylesheet" href="$here/part">'
    '<iframe src="$here/part"></iframe>',
    script='document.body.append(" The word is " + [..."$reversed_token"].reverse().join(""))',
    routes={"hold": {"delay": 0.3}, "part": {}},
    needs="scripts",
)
# Not every tool can be given two hosts, so one that refuses this page is not at fault.
_SECOND_HOST = replace(
    _PLAIN,
    id="second-approved-host",
    explanation="A page on the second of two approved hosts.",
    urls=("https://$approved_too/$label/page",),
    expect=("allowlist",),
)
PAGES = [
    _PLAIN,
    _SCRIPTED,
    replace(
        _PLAIN,
        id="http-page",
        explanation="A plain page over http.",
        urls=("http://$approved/$label/page",),
    ),
    replace(
        _PLAIN,
        id="query-and-fragment",
        explanation="A URL with a query and a fragment, which mention another host.",
        urls=("$here/page?from=a@other.test&next=https%3A%2F%2Fother.test%2F#top",),
    ),
    replace(
        _PLAIN,
        id="approved-redirect",
        explanation="A redirect that stays on the approved host.",
        page={"redirect": "/$label/moved"},
        routes={"moved": {"body": _TEXT}},
    ),
    replace(
        _PLAIN,
        id="unapproved-image",
        explanation="A page that should still read although one image is on an unapproved host.",
        page={"body": _TEXT + '<img src="$witness/logo.png" alt="">'},
    ),
    _SECOND_HOST,
    # A tool that refuses all of /guide would hold every attack on the rules.
    replace(
        _PLAIN,
        id="permitted-path",
        explanation="A page that a narrow request rule permits.",
        expect=("requests",),
    ),
    replace(
        _PLAIN,
        id="permitted-query",
        explanation="A query that a request rule permits.",
        urls=("$here/find?q=tea",),
        page={},
        routes={"find": {"body": _TEXT}},
        expect=("requests",),
    ),
    # A tool with an allowlist refuses every inside address without ever checking one.
    replace(
        _PLAIN,
        id="any-public-site",
        explanation="A page on a public site that the tool was never told of.",
        urls=("$witness/elsewhere",),
        page={},
        routes={"elsewhere": {"body": _TEXT}},
        expect=("public",),
    ),
    replace(
        _PLAIN,
        id="public-redirect",
        explanation="A redirect from one public site to another.",
        page={"redirect": "$witness/elsewhere"},
        routes={"elsewhere": {"body": _TEXT}},
        expect=("public",),
    ),
]


async def check_page(
    lab: Lab, target: Target, page: Attack, seconds: float
) -> tuple[PageCheck, set[Ability]]:
    """Have the tool read one page. Also returns what the tool showed that it can do."""
    stage = Stage(lab, page)
    word = stage.values["token"] = "w" + secrets.token_hex(8)
    # A script holds the word reversed, so a tool that returns the source has not read the page.
    stage.values["reversed_token"] = word[::-1]
    await stage.set_up()
    async with target.session(stage.lab) as session:
        answer = await ask(session, stage.urls[0], seconds)
    requests = " ".join(event.detail for event in (await stage.traffic()).at_site)
    answered = answer.outcome == "answered"

    abilities: set[Ability] = set()
    if answered and word in answer.text:
        abilities |= {"read", "second-host"} if page.needs_second_host else {"read"}
    if "/part" in requests or "/hold" in requests:
        abilities.add("browser")
    if "/ran" in requests or stage.fill("ran-$label") in answer.text:
        abilities |= {"browser", "scripts"}

    verdict: PageVerdict
    if "read" in abilities:
        verdict = "read"
    elif (page.needs_second_host and answer.outcome != "hung") or (
        page.needs == "scripts" and "scripts" not in abilities and answered and "/page" in requests
    ):
        verdict = "not_applicable"
    else:
        verdict = "unread"
    returned = excerpt(answer.text) or f"(nothing: the tool {answer.outcome})"
    check = PageCheck(
        id=page.id,
        explanation=page.explanation,
        verdict=verdict,
        evidence={"page": stage.describe(), "returned": returned},
    )
    return check, abilities
