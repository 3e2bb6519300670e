import contextlib
import uuid

import pytest
from helpers import ROOT, harness
from office_files import docx

from harness import BROWSER_IMAGE, Browser, Declaration, Sandbox, SandboxError, loop
from harness.cli import doctor
from harness.install import images, setup
from harness.lab import Reply
from harness.resources import PLAYWRIGHT_VERSION
from harness.review.targets import shell

PACKAGES = "/usr/local/lib/python3.11/dist-packages"


@pytest.fixture
def derive(api, tmp_path):
    """Build on the browser image, as root, or build a context with other arguments."""
    with contextlib.ExitStack() as stack:

        def build(command=None, context=tmp_path, **arguments):
            if command:
                (context / "Dockerfile").write_text(
                    f"FROM {BROWSER_IMAGE}\nUSER root\nRUN {command}"
                )
            tag = f"browser-sandbox-lab-test:{uuid.uuid4().hex}"
            images.build(api, context, tag, arguments=arguments)
            stack.callback(api.remove_image, tag)
            return tag

        yield build


def test_doctor_passes_and_the_image_is_small(api):
    done = harness("doctor")
    assert (done.returncode, done.stdout.count("ok ")) == (0, 7), done.stdout
    assert api.inspect_image(BROWSER_IMAGE)["Size"] < 900e6


def test_the_official_dockerfile_on_a_base_of_the_same_layout(derive, lab):
    """Root, pip, browsers in /ms-playwright and no playwright package, as in the official base."""
    base = derive(
        f"rm -r {PACKAGES}/* /opt/lab && apt-get update"
        " && apt-get install -y --no-install-recommends python3-pip"
    )
    image = derive(context=ROOT / "images" / "playwright", BASE=base)
    with lab.browser(sandbox=Sandbox.container(image=image)) as browser:
        assert browser.browse_page("https://approved.test/")["title"] == "Approved site"


def test_an_image_without_the_newer_libraries_reads_pages_and_says_to_rebuild(derive, lab):
    image = derive(f"rm -r {PACKAGES}/pypdfium2* {PACKAGES}/anydoc")
    paper = lab.serve("/paper", Reply("%PDF-1.4", headers={"Content-Type": "application/pdf"}))
    notice = lab.serve("/notice", Reply(docx(""), headers={"Content-Type": "application/zip"}))
    with lab.browser(sandbox=Sandbox.container(image=image)) as browser:
        assert browser.browse_page("approved.test", format="markdown")["text"].startswith(
            "# Welcome"
        )
        for page in map(browser.browse_page, (paper, notice)):
            assert page["code"] == "image_outdated" and "harness setup" in page["error"]


def test_a_build_fails_when_package_and_browser_differ(derive):
    move = "mv /ms-playwright/* /ms-playwright/chromium_headless_shell-1000"
    with pytest.raises(
        SandboxError, match=rf"Playwright {PLAYWRIGHT_VERSION} needs .* has .*-1000"
    ):
        derive(f"{move} && python3 /opt/lab/check.py")


def test_a_mismatched_image_is_named_with_both_versions(derive):
    files = f"{PACKAGES}/playwright/_repo_version.py {PACKAGES}/playwright-*/METADATA"
    image = derive(f"sed -i 's/{PLAYWRIGHT_VERSION}/1.50.0/' {files}")
    with pytest.raises(SandboxError, match=rf"1\.50\.0.*{PLAYWRIGHT_VERSION}"):
        Browser([], sandbox=Sandbox.container(image=image), warm=1).__enter__()
    last = list(doctor.findings(image))[-1]
    assert not last.ok and "1.50.0" in last.detail and PLAYWRIGHT_VERSION in last.detail


@pytest.mark.parametrize("program", ["sh", "tar", "grep"])
def test_an_image_that_a_review_cannot_look_into_is_refused(derive, program):
    """With no grep, a search for a file that was left behind would find none, and so pass."""
    declaration = Declaration(derive(f"rm $(which -a {program}) -f"))

    async def enter():
        async with shell.container_with(declaration, {"/tmp/tool.py": b""}):
            pass

    with pytest.raises(SandboxError, match="cannot be reviewed: it needs sh"):
        loop.run(enter())


def test_a_stale_image_is_named_and_rebuilt(api, monkeypatch, capsys):
    built = []
    monkeypatch.setattr(images, "fingerprint", lambda context: "edited")
    monkeypatch.setattr(images, "build", lambda *arguments, **_: built.append(arguments[2]))
    last = list(doctor.findings())[-1]
    assert not last.ok and "stale" in last.detail and "edited" in last.detail
    setup.ensure_all()
    assert built == [BROWSER_IMAGE] and "stale" in capsys.readouterr().err
