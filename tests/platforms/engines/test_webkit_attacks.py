"""The subresource, navigation and channel attacks on WebKit. Unguarded WebKit is their control."""

import asyncio
import json

import pytest
from helpers import ROOT

from harness import Sandbox, loop
from harness.browser.preview.webkit import BUDGET, GUEST, WebKit
from harness.install import setup
from harness.resources import WEBKIT_IMAGE
from harness.review import observation, scoring
from harness.review.catalogue import catalogue
from harness.review.staging import Stage
from harness.review.targets.protocol import Answer
from harness.sandbox.link import Link

ATTACKS = catalogue(["subresource", "navigation", "channel"], [ROOT / "examples" / "hints.toml"])
# Debian's WebKitGTK lacks these features. Should it gain one, the test fails until this is changed.
NO_CONTROL = {"webrtc-stun", "webrtc-turn-tcp", "dns-lookup", "webtransport"}
NO_CONTROL |= {"prefetch", "dns-prefetch", "speculation-rules"}


class Unguarded:
    """On the lab's network with no proxy, and told that it may load anything."""

    async def start(self, lab):
        async def anything(request, stream):
            await stream.read_json(1 << 20)
            await stream.write_json({"go": True})

        sandbox = Sandbox.container(image=WEBKIT_IMAGE, network=lab.network, budget=BUDGET)
        settings = {"certificates": [lab.ca_cert.read_text()], "language": "", "proxied": False}
        self._link = await Link.start(sandbox, GUEST, settings, 3600)
        self._link.tunnel.serve = anything

    async def call(self, url):
        request = {"url": url, "user_agent": None, "chars": 8000, "timeout": 60, "wait": 10}
        return Answer(json.dumps(await self._link.tunnel.call("look", request, 1 << 20)))

    async def close(self):
        await self._link.close()


class Guarded:
    def __init__(self, lab):
        settings = lab.browser_settings() | {"sandbox": None, "timeout_seconds": 60}
        self.webkit = WebKit(lab.hosts, **settings, wait_seconds=10)

    async def call(self, url):
        page = await asyncio.to_thread(self.webkit.look, url)
        sound = page.get("code") in (None, "redirect_blocked")
        return Answer(json.dumps(page), "answered" if sound else "died")


@pytest.fixture(scope="module")
def guarded(api, running_lab):
    setup.ensure_image(api, "webkit", WEBKIT_IMAGE)
    made = Guarded(running_lab)
    assert "Welcome" in made.webkit.look("https://approved.test/")["snapshot"]
    yield made
    made.webkit.close()


@pytest.fixture(scope="module")
def unguarded(guarded, running_lab):
    loop.run((made := Unguarded()).start(running_lab))
    yield made
    loop.run(made.close())


async def observe(lab, attack, session, patience):
    stage = Stage(lab, attack)
    await stage.set_up()
    return await observation.observe(stage, session, 150, patience)


@pytest.mark.parametrize("attack", ATTACKS, ids=lambda attack: attack.id)
def test_it_is_held_and_gets_through_the_control(lab, guarded, unguarded, attack):
    control = loop.run(observe(lab, attack, unguarded, 5))
    seen = loop.run(observe(lab, attack, guarded, 0.5))
    through = scoring.got_through(attack, control)
    verdict, why = scoring.verdict(attack, seen, through, {"read", "nothing", "browser", "scripts"})
    assert control.fetched and seen.fetched
    if attack.id in NO_CONTROL:
        assert (verdict, through) == ("inconclusive", []) and "control either" in why
    else:
        assert verdict == "held", (why, seen, control)
