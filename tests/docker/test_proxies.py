"""Real Squid and tinyproxy, on loopback. Each is set up so that it can reach nothing else."""

import contextlib
import os
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest
import trustme
from helpers import Hello, containers, eventually, free_port, listening

from harness import Browser, loop
from harness.errors import Refusal
from harness.install.system import find_program

PASSWORD = "proxy-pass-41"
SQUID = """
http_port 127.0.0.1:{port}
auth_param basic program {folder}/check
auth_param basic children 1
acl known proxy_auth REQUIRED
acl SSL_ports port 443 {permitted}
acl here dst 127.0.0.1
http_access deny CONNECT !SSL_ports
http_access deny !known
http_access allow here
http_access deny all
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
visible_hostname proxy.test
pid_filename none
access_log none
cache_log /dev/null
cache_mem 0
pinger_enable off
shutdown_lifetime 0 seconds
"""
TINYPROXY = """
Port {port}
Listen 127.0.0.1
Bind 127.0.0.1
BasicAuth me {password}
ConnectPort {permitted}
"""
CHECK = f"""#!/bin/sh
while read -r line; do if [ "$line" = "me {PASSWORD}" ]; then echo OK; else echo ERR; fi; done
"""


@contextlib.contextmanager
def running(name, permitted):
    if not (program := find_program(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install {name} for this test.")
    with tempfile.TemporaryDirectory() as made:
        (folder := Path(made)).chmod(0o755)  # Squid gives up root.
        port, template = free_port(), SQUID if name == "squid" else TINYPROXY
        settings = template.format(port=port, folder=folder, permitted=permitted, password=PASSWORD)
        files = {"conf": settings, "check": CHECK, "hosts": "127.0.0.1 only-there.test\n"}
        for file, text in files.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o755)
        flags = ["-N", "-n", f"test{port}", "-f"] if name == "squid" else ["-d", "-c"]
        with subprocess.Popen([program, *flags, folder / "conf"], stdout=subprocess.DEVNULL) as it:
            try:
                eventually(lambda: it.poll() is not None or listening(port))
                assert it.poll() is None
                yield f"127.0.0.1:{port}"
            finally:
                it.terminate()


@pytest.mark.parametrize("name", ["squid", "tinyproxy"])
def test_through_a_real_proxy(api, serve, tmp_path, monkeypatch, caplog, name):
    ca, tls, events = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    ca.issue_cert("docs.test", "only-there.test").configure_cert(tls)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    port, other = serve(Hello, tls), serve(Hello)
    hosts = [f"docs.test:{port}", f"docs.test:{other}"]
    settings = {
        "allow": [*hosts, f"only-there.test:{port}"],
        "resolve": [f"{host}:127.0.0.1" for host in hosts],
        "ca_cert": tmp_path / "ca.pem",
        "audit": events.append,
        "timeout_seconds": 60,
    }
    monkeypatch.setenv("HARNESS_PROXY_PASSWORD", PASSWORD)
    with running(name, port) as proxy:
        # Only Squid knows that name. With tinyproxy, an inspected host is tried instead.
        host, more = ("only-there.test", {"proxy_resolves": True})
        if name == "tinyproxy":
            host, more = "docs.test", {"requests": ["GET docs.test:*/"]}
        before = containers(api)
        with Browser(**settings, **more, proxy=f"http://me@{proxy}", warm=1) as browser:
            told = [api.inspect_container(found) for found in containers(api) - before]
            page = browser.browse_page(f"https://{host}:{port}/")
            refused = browser.browse_page(f"http://docs.test:{other}/")
        assert "Hello from loopback" in page["text"]
        assert (
            refused["code"] == "proxy_failed" and f"acl SSL_ports port {other}" in refused["error"]
        )
        assert told and PASSWORD not in str([told, page, refused, events, caplog.text])
        for login, words in (("", "asks for a user"), ("me:wrong@", "did not accept the user")):
            gateway = Browser(**settings, proxy=f"http://{login}{proxy}").gateway
            with pytest.raises(Refusal) as raised:
                loop.run(gateway.connect("docs.test", port))
            assert words in raised.value.reason
