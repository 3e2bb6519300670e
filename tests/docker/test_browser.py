import asyncio
import datetime
import json
import ssl
from pathlib import Path

import pytest
import trustme
from helpers import Hello, containers, eventually, harness

from harness import Browser, loop
from harness.lab import INTERNAL, SECRET, SITE, Reply, redirect


def test_a_page_in_both_forms_inside_a_running_loop(api, serve):
    port = serve(Hello)
    url = f"http://docs.test:{port}/"

    async def both():
        with Browser(
            [f"docs.test:{port}"], resolve=[f"docs.test:{port}:127.0.0.1"], warm=1
        ) as browser:
            return browser.browse_page(url), await browser.abrowse_page(url)

    before = containers(api)
    first, second = asyncio.run(both())
    text = "Hello from loopback\n\n\x1b[31mred"
    expected = {
        "url": url,
        "status": 200,
        "title": "Hi",
        "text": text,
        "truncated": False,
        "blocked": [],
    }
    assert first == second == expected
    assert containers(api) <= before


def test_the_command_verifies_certificates_and_keeps_text_as_text(api, serve, tmp_path):
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("docs.test").configure_cert(tls)
    (tmp_path / "ca.pem").write_bytes(trustme.CA().cert_pem.bytes() + ca.cert_pem.bytes())
    host = f"docs.test:{serve(Hello, tls)}"
    command = ["browse", host, "--allow", host, "--resolve", f"{host}:127.0.0.1"]
    untrusted = harness(*command, "--json")
    assert (untrusted.returncode, json.loads(untrusted.stdout)["code"]) == (1, "bad_certificate")
    trusted = harness(*command, "--ca-cert", tmp_path / "ca.pem")
    assert trusted.returncode == 0 and "\\x1b[31mred" in trusted.stdout


@pytest.mark.parametrize("flaw", ["wrong-name", "expired"])
def test_an_added_root_excuses_no_bad_certificate(lab, flaw):
    host, past = f"{flaw}.test", {"not_after": datetime.datetime(2020, 1, 1)}
    pem = (
        lab.servers.certificate(host, **past)
        if flaw == "expired"
        else lab.servers.certificate("else.test")
    )
    loop.run(lab.servers.stage(names={host: [[SITE]]}, certificates={host: pem}))
    with lab.browser([host]) as browser:
        assert browser.browse_page(host)["code"] == "bad_certificate"


def test_a_blocked_redirect_names_the_host(lab, browser):
    page = browser.browse_page(lab.serve("/out", redirect("https://other.test/")))
    assert page["code"] == "redirect_blocked" and "other.test" in page["error"]
    assert [(b["host"], b["port"]) for b in page["blocked"]] == [("other.test", 443)]
    assert lab.witnessed() == []


@pytest.mark.parametrize("padding", [9000, 70_000])
def test_a_long_redirect_cannot_hide_its_credentials(lab, browser, padding):
    since = loop.run(lab.servers.logged())
    hidden = "http://second.test:" + "0" * padding + "80x@approved.test/reached"
    assert browser.browse_page(lab.serve("/long", redirect(hidden)))["code"] == "redirect_blocked"
    assert "/reached" not in str(loop.run(lab.servers.events(since)))


def test_a_blocked_subresource_is_listed_and_the_page_reads(lab, browser):
    markup = "<p>Text<img src=//other.test/a><iframe src=//frame.other.test:8443></iframe>"
    page = browser.browse_page(lab.serve("/parts", markup))
    assert page["text"] == "Text" and lab.witnessed() == []
    assert {(b["host"], b["port"]) for b in page["blocked"]} == {
        ("other.test", 443),
        ("frame.other.test", 8443),
    }


def test_a_subresource_host_serves_scripts_but_no_page_or_frame(lab, browser):
    lab.serve(
        "/lib.js",
        Reply("document.write('from the CDN')", headers={"Content-Type": "text/javascript"}),
    )
    lab.serve("/cdn-page", SECRET)
    markup = (
        "<body><script src=//cdn.test/lib.js></script><iframe src=//cdn.test/cdn-page></iframe>"
    )
    assert browser.browse_page(lab.serve("/uses-cdn", markup))["text"] == "from the CDN"
    page = browser.browse_page(lab.serve("/to-cdn", redirect("https://cdn.test/cdn-page")))
    assert page["code"] == "redirect_blocked" and "subresources only" in page["error"]


def test_dns_that_fails_or_leads_inside(lab):
    lab.point("inside.test", INTERNAL)
    with lab.browser(["inside.test", "nowhere.invalid"]) as browser:
        assert browser.browse_page("http://inside.test/")["code"] == "address_not_allowed"
        assert browser.browse_page("nowhere.invalid")["code"] == "dns_failed"
    assert lab.witnessed() == ["DNS inside.test", "DNS nowhere.invalid"]


def test_chromium_makes_no_background_calls(lab, browser):
    asked = []

    async def idle():
        async def record(request, stream):
            asked.append(request["host"])

        async with browser.containers.claim() as link:
            link.tunnel.serve = record
            await asyncio.sleep(6)
            await link.tunnel.call("read", {"url": "http://control.test/", "timeout": 9, "wait": 0})

    loop.run(idle())
    assert set(asked) == {"control.test"}


@pytest.mark.parametrize("task_seconds", [0, 60])
def test_a_browsers_container_has_only_its_own_loopback(api, browser, task_seconds):
    async def look():
        async with browser.containers.claim(task_seconds) as link:
            found = api.exec_start(api.exec_create(link.process.id, ["python3", "-c", code]))
            return found.decode().splitlines()

    code = (
        "import os, socket; print(socket.if_nameindex()); print(os.readlink('/proc/self/ns/net'))"
    )
    interfaces, namespace = loop.run(look())
    assert interfaces == "[(1, 'lo')]" and namespace != str(
        Path("/proc/self/ns/net").resolve().name
    )


def test_a_warm_container_is_used_once_and_replaced(api, lab):
    script = "<body><script>document.write(localStorage.n = (+localStorage.n || 0) + 1)</script>"
    url, before, seen = lab.serve("/count", script), containers(api), set()
    with lab.browser(warm=1) as browser:
        for _ in range(2):
            browser.wait_until_warm()
            eventually(lambda: len(containers(api) - before) == 1)
            seen |= containers(api) - before
            assert browser.browse_page(url)["text"] == "1"
    assert len(seen) == 2 and containers(api) <= before
