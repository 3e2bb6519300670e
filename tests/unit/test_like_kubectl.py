"""A kubeconfig and a busy cluster are met as kubectl meets them, on a mock API server."""

import base64
import threading
from types import SimpleNamespace

import pytest
import yaml
from helpers import Hello

from harness import SandboxError, loop
from harness.sandbox.kubernetes import pod
from harness.sandbox.kubernetes.api import Cluster


@pytest.fixture
def server(serve, monkeypatch):
    """It gives these statuses in turn and then 200, as a cluster or as a proxy."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def start(*statuses, retry_after="0"):
        seen, waiting = [], iter(statuses)

        class Handler(Hello):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                seen.append(self.headers)
                self.send_response(403 if self.command == "CONNECT" else next(waiting, 200))
                if retry_after:
                    self.send_header("Retry-After", retry_after)
                self.end_headers()
                self.wfile.write(b'{"message": "Later"}')

            do_POST = do_CONNECT = do_GET

        return f"127.0.0.1:{serve(Handler)}", seen

    return start


@pytest.fixture
def kubeconfig(tmp_path, monkeypatch):
    """Each call adds a file to KUBECONFIG."""
    files = []

    def add(address, user=None, **cluster):
        name = f"n{len(files)}"
        config = {
            "clusters": [{"name": name, "cluster": {"server": f"http://{address}"} | cluster}],
            "users": [{"name": name, "user": user or {}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        files.append(tmp_path / name)
        files[-1].write_text(yaml.dump(config))
        monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)))
        return Cluster("space", None)

    return add


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(
    ("statuses", "retry_after", "asked", "error"),
    [
        ([429, 429, 503], "0", 4, ""),
        ([429], None, 2, ""),
        ([429] * 99, "0", 11, "stayed too busy"),
        ([500], None, 1, "Later"),
    ],
)
def test_a_busy_cluster_is_asked_again(
    server, kubeconfig, method, statuses, retry_after, asked, error
):
    address, seen = server(*statuses, retry_after=retry_after)
    cluster = kubeconfig(address)
    if error:
        with pytest.raises(SandboxError, match=error):
            cluster.call(method, "pods")
    else:
        assert cluster.call(method, "pods")
    assert len(seen) == asked


@pytest.mark.parametrize(
    "user", [{"as": "bo"}, {"as-uid": "1"}, {"as-groups": ["a"]}, {"as-user-extra": {"a": ["b"]}}]
)
def test_impersonation_is_refused_by_name(server, kubeconfig, user):
    with pytest.raises(SandboxError, match=f"`{next(iter(user))}:`"):
        kubeconfig(server()[0], user | {"token": "admin"})


def test_the_first_files_context_is_the_current_one(server, kubeconfig):
    (first, seen_by_first), (second, seen_by_second) = server(), server()
    kubeconfig(first)
    kubeconfig(second, {"as": "bo"}).call("GET", "pods")
    assert (len(seen_by_first), len(seen_by_second)) == (1, 0)


@pytest.mark.parametrize("also", [{}, {"token": "stale"}])
def test_a_token_file_is_read_for_each_request(server, kubeconfig, tmp_path, also):
    (address, seen), file = server(), tmp_path / "token"
    file.write_text("one\n")
    cluster = kubeconfig(address, {"tokenFile": "token"} | also)
    for change in (file.touch, lambda: file.write_text("two"), file.unlink, file.touch):
        change()
        cluster.call("GET", "pods")
    assert [headers["Authorization"] for headers in seen] == ["Bearer one", *["Bearer two"] * 3]


@pytest.mark.parametrize("source", ["proxy-url", "HTTP_PROXY"])
def test_a_proxy_gets_its_password_and_no_error_does(server, kubeconfig, monkeypatch, source):
    address, seen = server(200, 407)
    url = f"http://me:s3cret%40%3E%3F@{address}"
    monkeypatch.setenv(*(("NO_PROXY", "*") if source == "proxy-url" else (source, url)))
    cluster = kubeconfig("cluster.test", **({source: url} if source == "proxy-url" else {}))
    cluster.call("GET", "pods")
    for refused in (lambda: cluster.call("GET", "pods"), lambda: cluster.exec("a", ["true"])):
        with pytest.raises(SandboxError) as raised:
            refused()
        assert "s3cret" not in str(raised.value)
    sent = [headers["Proxy-Authorization"] for headers in seen]
    assert sent == [f"Basic {base64.b64encode(b'me:s3cret@>?').decode()}"] * 3


def test_a_socks_proxy_is_refused_by_name(kubeconfig):
    with pytest.raises(SandboxError, match="proxy is socks5://"):
        kubeconfig("cluster.test", **{"proxy-url": "socks5://127.0.0.1:1"})


def test_all_proxy_is_not_read(server, kubeconfig, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    assert kubeconfig("cluster.test")._settings.proxy is None


@pytest.mark.parametrize(
    ("message", "seconds", "error"),
    [
        ("failed to setup network for sandbox: no IP addresses available", 120, ""),
        ("failed to setup network for sandbox: no IP addresses available", 0, "no IP addresses"),
        ('failed to get sandbox runtime: no runtime for "runsc" is configured', 120, "`runtime`"),
    ],
)
def test_a_start_outlasts_a_failure_that_the_kubelet_retries(monkeypatch, message, seconds, error):
    pending = {
        "metadata": {"name": "a", "resourceVersion": "1"},
        "spec": {"containers": [{"image": "i"}]},
        "status": {},
    }
    running = pending | {"status": {"containerStatuses": [{"state": {"running": {"at": 1}}}]}}
    told, over = threading.Event(), threading.Event()

    def call(method, path, **query):
        told.set()
        return {"items": [{"reason": "FailedCreatePodSandBox", "message": message}]}

    def watch(name, version):
        told.wait(60)
        yield {"type": "MODIFIED", "object": running}
        over.wait(60)
        yield {"type": "DELETED", "object": running}

    async def start():
        await pod.Pod(SimpleNamespace(call=call, watch=watch), pending).running()

    monkeypatch.setattr(pod, "START_SECONDS", seconds)
    try:
        if error:
            with pytest.raises(SandboxError, match=error):
                loop.run(start())
        else:
            loop.run(start())
    finally:
        over.set()
