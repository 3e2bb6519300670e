"""Secrets and known URLs, with real Chromium."""

import json
from urllib.parse import quote

from PIL import Image
from raw_site import HTML, RawSite, reply

from harness import Browser, Logins, Sandbox, Task
from harness.agent import Toolbox
from harness.resources import BROWSER_IMAGE

KEY = "k7Qp+Zx/91mNvB3tRw8yLq=="


def test_an_attached_key_reaches_no_script_and_no_other_port(api, tmp_path):
    with RawSite(tls_folder=tmp_path) as site, RawSite({"/": reply("<p>Other")}) as other:
        escaped = [KEY.replace("+", "&#43;"), KEY.replace("/", "&#x2F;").replace("=", "&#x3D;")]
        in_script = KEY.replace("+", "\\u002B")
        site.routes["/"] = reply(
            f"""<p>{" ".join(escaped)}</p><script>location = "{other.url}/?" + encodeURIComponent(
            JSON.stringify([document.querySelector("p").innerText, "{in_script}"]))</script>""",
            HTML,
            f"Set-Cookie: session={KEY}; Path=/",
        )
        logins = Logins(tmp_path / "logins")
        logins.save("key", site.url, header="Cookie", value=f"session={KEY}")
        with Browser(**site.beside(other), attach=["key"], logins=logins) as browser:
            assert browser.browse_page(site.url)["text"] == "Other"
    taken = json.dumps(["[password] [password]", "[password]"], separators=(",", ":"))
    assert (other.heard[0].target, "cookie" in other.heard[0].headers) == (
        "/?" + quote(taken, safe=""),
        False,
    )


def test_a_screenshot_covers_a_secret_that_its_own_task_was_never_given(api, tmp_path):
    places = [
        f"<p>{KEY[:9]}<b>{KEY[9:]}</b>",
        f"<p>/login?p={quote(KEY, safe='')}",
        f"<input size=40 placeholder='{KEY}'>",
        f"<iframe style='margin: 90px; border: 0' srcdoc='<p style=color:red>{KEY}'></iframe>",
    ]
    style = "<style>*, ::placeholder { color: red; border: 0 } h1 { color: blue }</style>"
    page = reply(f"{style}<h1>Nothing secret</h1>{''.join(places)}")

    def colours(task):
        task.browser_open(site.url)
        with Image.open(task.browser_screenshot()["file"]) as picture:
            found = [colour for _, colour in picture.getcolors(1 << 20)]
        is_red = any(red > 200 and green < 90 and blue < 90 for red, green, blue in found)
        return is_red, (0, 0, 255) in found

    with (
        RawSite({"/": page}) as site,
        Browser(**site.settings) as browser,
        Task(browser, screenshots=tmp_path) as task,
    ):
        assert colours(task) == (True, True)
        browser.mask.add(KEY)  # As when another task signs in.
        assert colours(task) == (False, True)
        python = Sandbox.container(image=BROWSER_IMAGE)
        toolbox = Toolbox({"task": task, "python": python}, offer=["run_python"])
        printed = toolbox.call("run_python", {"code": f"print({KEY!r})"}).result["stdout"]
        assert printed == "[password]\n"


def test_the_links_that_become_known_are_the_pages_own(api):
    with RawSite() as site, Browser(**site.settings) as browser, Task(browser) as task:
        site.routes |= {
            "/app/page": reply(
                f"""<base href=/docs/><a href=intro>Intro</a><iframe src=/frames/one></iframe>
                <pre>[x]({site.url}/in-pre)</pre><code>[y]({site.url}/in-code)</code>"""
            ),
            "/frames/one": reply("<a href=next>Next</a>"),
        }
        paths = ["/docs/intro", "/frames/next", "/app/intro", "/app/next", "/in-pre", "/in-code"]
        for tool, options in (("browser_open", {}), ("browse_page", {"format": "markdown"})):
            toolbox = Toolbox(
                {"task": task, "browser": browser},
                offer=["browser_open", "browse_page"],
                known_urls=[site.url + "/app/page"],
            )
            toolbox.call(tool, {"url": site.url + "/app/page", **options})
            calls = [toolbox.call("browser_open", {"url": site.url + path}) for path in paths]
            assert [call.verdict for call in calls] == ["allowed"] * 2 + ["denied"] * 4
