"""The harness's own requests: loopback is reached directly, and no error holds a secret."""

import json
import socket
import traceback

import pytest
import yaml
from helpers import Hello
from kubernetes.config import incluster_config

from harness import ConfigError, SandboxError
from harness.agent import Agent, StandIn, Toolbox
from harness.cli import main
from harness.install import engine
from harness.outbound import is_loopback
from harness.sandbox.kubernetes.api import Cluster

SECRET = "s3cr3t0123456789"
VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"]
ANSWER = {
    "choices": [{"message": {"content": "Done"}}],
    "ApiVersion": "1.41",
    "blocked": [],
    "file": "a.png",
}


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [*VARIABLES, "NO_PROXY", "no_proxy"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server(serve):
    """Start a server, and return its port and the Authorization header of each request.

    With a status other than 200, it repeats that header in its error.
    """

    def start(status=200):
        received = []

        class Handler(Hello):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                received.append(self.headers["Authorization"])
                error = {"message": f"Unknown: {received[-1]!r}"}
                body = json.dumps(ANSWER if status == 200 else error).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_CONNECT = do_GET

        return serve(Handler), received

    return start


@pytest.fixture(params=VARIABLES)
def proxied(request, server, monkeypatch):
    """The requests that reach the environment's proxy."""
    port, received = server()
    monkeypatch.setenv(request.param, f"http://127.0.0.1:{port}")
    return received


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    def load(port, user, **settings):
        config = {
            "clusters": [
                {"name": "a", "cluster": {"server": f"http://127.0.0.1:{port}"} | settings}
            ],
            "users": [{"name": "a", "user": user}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        (tmp_path / "config").write_text(yaml.dump(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        return Cluster("space", None)

    return load


@pytest.fixture(params=["token", "tokenFile", "exec", "service account"])
def with_token(request, cluster, tmp_path, monkeypatch):
    """A cluster whose token comes from each source in turn."""

    def load(port, token):
        (file := tmp_path / "token").write_bytes(token.encode())
        if request.param == "service account":
            monkeypatch.delenv("KUBECONFIG", raising=False)
            monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(port))
            monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(file))
            monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(file))
            made = Cluster("space", None)
            made._settings.refresh_api_key_hook = None  # It would put https back.
            made._settings.host = f"http://127.0.0.1:{port}"
            return made
        version = "client.authentication.k8s.io/v1"
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        program = {
            "apiVersion": version,
            "command": "printf",
            "args": ["%s", json.dumps(credential)],
        }
        sources = {"token": token, "tokenFile": str(file), "exec": program}
        return cluster(port, {request.param: sources[request.param]})

    return load


def error_of(function):
    """All that Python would print of the error that it raises."""
    with pytest.raises((SandboxError, ConfigError)) as raised:
        function()
    return "".join(traceback.format_exception(raised.value))


def errors_of_each_request(cluster):
    return [
        error_of(lambda: cluster.call("GET", "pods")),
        error_of(lambda: list(cluster.watch("pod", "1"))),
        error_of(lambda: cluster.exec("pod", ["true"])),
    ]


def ask(monkeypatch, url, key=SECRET):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    return Agent(Toolbox({}, offer=[])).ask("?")


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n", " {} \n\n", "\ufeff{}\n"])
def test_space_around_a_clusters_token_is_dropped(server, with_token, form):
    port, received = server()
    cluster = with_token(port, form.format(SECRET))
    assert cluster.call("GET", "pods") and list(cluster.watch("pod", "1"))
    error_of(lambda: cluster.exec("pod", ["true"]))  # This server speaks no WebSocket.
    assert [header.lower() for header in received] == [f"bearer {SECRET}"] * 3


@pytest.mark.parametrize("odd", ["\n", "\nX-Other: ", "\0", "\u20ac"])
def test_a_token_that_fits_no_header_is_neither_sent_nor_printed(server, with_token, odd):
    port, received = server()
    for error in errors_of_each_request(with_token(port, SECRET + odd + SECRET)):
        assert "token holds a line break" in error and SECRET not in error
    assert not received


@pytest.mark.parametrize("token", [SECRET, f"{SECRET}\\\"'{SECRET}", SECRET * 60])
def test_a_token_that_the_cluster_repeats_is_masked(server, with_token, token):
    for error in errors_of_each_request(with_token(server(401)[0], token)):
        assert "[token]" in error and SECRET not in error


@pytest.mark.parametrize("text", ["token: *{}", "token: !{} x", "token: !!int {}", 'token: "{}'])
def test_a_broken_kubeconfig_is_not_quoted(tmp_path, monkeypatch, text):
    (tmp_path / "config").write_text(text.format(SECRET))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    error = error_of(lambda: Cluster("space", None))
    assert "kubeconfig" in error and SECRET not in error


@pytest.mark.parametrize("user", [{"tokenFile": SECRET}, {"client-key": SECRET * 20}])
def test_a_secret_given_in_place_of_its_path_is_not_quoted(cluster, user):
    error = error_of(lambda: cluster(0, user, server="https://cluster.test"))
    assert "No cluster is set up" in error and SECRET not in error


@pytest.mark.parametrize("odd", ["\n", "\r", "\x7f", "\u200b", "\udcff"])
def test_a_key_that_fits_no_header_is_neither_sent_nor_printed(server, monkeypatch, odd):
    port, received = server()
    error = error_of(lambda: ask(monkeypatch, f"http://127.0.0.1:{port}", SECRET + odd + SECRET))
    assert "OPENAI_API_KEY holds" in error and SECRET not in error and not received


@pytest.mark.parametrize("key", [f"{SECRET}\n", f"{SECRET}\\\"'{SECRET}"])
def test_a_key_that_the_endpoint_repeats_is_masked(server, monkeypatch, key):
    turn = ask(monkeypatch, f"http://127.0.0.1:{server(400)[0]}", key)
    assert "[key]" in turn.error and SECRET not in turn.error


@pytest.mark.parametrize(
    "host", ["127.9.8.7", "[::1]", "[::ffff:127.0.0.1]", "LocalHost.", "a.localhost", "0.0.0.0"]
)
def test_what_is_loopback(host):
    assert is_loopback(f"https://{host}:8081/v1")


@pytest.mark.parametrize(
    "host", ["localhost.test", "notlocalhost", "127.0.0.1.test", "localhost@a.test", "10.0.0.1"]
)
def test_what_is_not_loopback(host):
    assert not is_loopback(f"https://{host}:8081/v1")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "model.localhost"])
def test_a_model_on_loopback_is_reached_directly(server, proxied, monkeypatch, host):
    port, received = server()
    resolve = socket.getaddrinfo  # Not every resolver knows *.localhost.
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    assert ask(monkeypatch, f"http://{host}:{port}/v1").text == "Done"
    assert (received, proxied) == ([f"Bearer {SECRET}"], [])


def test_the_stand_in_needs_no_proxy_to_be_usable(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "unknown://proxy.test")
    with StandIn() as model:
        assert "scripted" in Agent(Toolbox({}, offer=[]), model=model).ask("?").text


def test_a_cluster_on_loopback_is_reached_directly(server, proxied, cluster):
    port, received = server()
    made = cluster(port, {"token": SECRET})
    assert made.call("GET", "pods") and list(made.watch("pod", "1"))
    error_of(lambda: made.exec("pod", ["true"]))
    assert (len(received), proxied) == (3, [])


def test_an_engine_on_loopback_is_reached_directly(server, proxied):
    port, received = server()
    engine._client(f"tcp://127.0.0.1:{port}").info()
    assert (len(received), proxied) == (2, [])


def test_the_screenshot_service_is_reached_directly(server, proxied, monkeypatch, tmp_path):
    port, received = server()
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path))
    (tmp_path / "shots.json").write_text(json.dumps({"address": f"127.0.0.1:{port}", "token": "t"}))
    assert main(["shots", "get", "http://localhost:3000/"]) == 0
    assert (received, proxied) == (["Bearer t"], [])


def test_other_hosts_are_still_reached_through_the_proxy(server, cluster, monkeypatch):
    port, proxied = server()
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
    assert ask(monkeypatch, "http://model.test/v1").text == "Done"
    assert cluster(0, {}, server="http://cluster.test").call("GET", "pods")
    engine._client("tcp://engine.test:2375")
    assert len(proxied) == 3


def test_a_kubeconfigs_own_proxy_applies_to_loopback_too(server, cluster):
    (port, received), (tunnel, tunnelled) = server(), server()
    cluster(port, {}, **{"proxy-url": f"http://127.0.0.1:{tunnel}"}).call("GET", "pods")
    assert (len(received), len(tunnelled)) == (0, 1)
