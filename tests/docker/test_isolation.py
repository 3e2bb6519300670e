"""Chromium's own sandbox and gVisor: each works, or is an error."""

import dataclasses
import json
import os

import pytest
from helpers import IN_TURN, Hello

from harness import BROWSER_IMAGE, Browser, Sandbox, SandboxError, loop
from harness.browser.containers import launch
from harness.browser.profile import Profile
from harness.install import engine
from harness.sandbox import link
from harness.sandbox.docker.provider import DockerProvider

pytestmark = pytest.mark.usefixtures("api")
SANDBOXED = Sandbox.container(image=BROWSER_IMAGE, chromium_sandbox=True)


def about(sandbox):
    async def ask():
        started = await launch(sandbox, Profile([]), 60, False)
        await started.close()
        return started.about

    return loop.run(ask())


def read(sandbox, serve):
    host = f"localhost:{serve(Hello)}"
    with Browser([host], sandbox=sandbox) as browser:
        return browser.browse_page(f"http://{host}/")


@pytest.fixture
def gvisor(api):
    if "runsc" not in api.info()["Runtimes"] and not engine.is_private(api):
        assert not os.environ.get("CI"), "Add gVisor's runsc to this engine."
        pytest.skip("Your engine has no runsc, and the tests change no engine but their own.")
    return Sandbox.container(image=BROWSER_IMAGE, runtime="runsc")


def test_the_renderer_is_confined_and_the_container_gains_no_privilege(serve):
    assert list(about(SANDBOXED)["renderer"].values()) == [True] * 5
    assert read(SANDBOXED, serve)["title"] == "Hi"
    assert {found.verdict for found in SANDBOXED.check(["identity", "capabilities"])} == {"passed"}


def test_a_renderer_that_is_not_confined_is_refused(monkeypatch):
    """The control: the same Chromium is asked the same question with --no-sandbox."""
    files = dict(link.guest_files("browser.launch"))
    (name,) = [name for name in files if name.endswith("/launch.py")]
    files[name] = files[name].replace(
        b"switches(port, settings)", b"switches(port, settings | {'sandboxed': False})"
    )
    monkeypatch.setattr(link, "guest_files", lambda module: files)
    with pytest.raises(SandboxError, match="could not be shown to confine") as raised:
        about(SANDBOXED)
    assert "True" not in str(raised.value)


def test_without_our_seccomp_profile_it_is_an_error_and_not_a_downgrade():
    class DefaultProfile(DockerProvider):
        def options(self, declaration):
            return super().options(dataclasses.replace(declaration, chromium_sandbox=False))

    with pytest.raises(SandboxError, match="Chromium's own sandbox did not start"):
        about(Sandbox(SANDBOXED.declaration, DefaultProfile, "default profile"))


def test_the_profile_gives_user_namespaces_and_not_what_they_would_unlock():
    code = """
import ctypes, json, socket
libc = ctypes.CDLL(None)
def netfilter():
    try:
        return bool(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 12))
    except OSError:
        return False
print(json.dumps({
    "user": libc.unshare(0x10000000) == 0, "mount": libc.unshare(0x20000) == 0, "netfilter": netfilter(),
}))"""

    class Unconfined(DockerProvider):
        def options(self, declaration):
            options = super().options(declaration)
            options["host_config"]["security_opt"] = ["no-new-privileges", "seccomp=unconfined"]
            return options

    control = json.loads(Sandbox.provider(Unconfined, name="control").execute(code).stdout)
    assert control == {"user": True, "mount": True, "netfilter": True}
    ours = json.loads(SANDBOXED.execute(code).stdout)
    assert ours == {"user": True, "mount": False, "netfilter": False}


@IN_TURN
def test_gvisor_is_another_kernel_and_passes_the_checks(gvisor, serve):
    release = "import os; print(os.uname().release)"
    ordinary = Sandbox.container(image=BROWSER_IMAGE).execute(release).stdout
    assert gvisor.execute(release).stdout not in ("", ordinary)
    assert [found for found in gvisor.check() if found.verdict != "passed"] == []
    assert read(gvisor, serve)["title"] == "Hi"


def test_an_unknown_runtime_is_an_error_and_not_a_downgrade():
    with pytest.raises(SandboxError, match="no runtime kata; it has"):
        Sandbox.container(image=BROWSER_IMAGE, runtime="kata").execute("print(1)")
