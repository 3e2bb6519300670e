"""One namespace of a cluster, through the official client. Objects are plain JSON."""

import contextlib
import json
import os
import random
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any, cast
from urllib.parse import urlencode

from kubernetes import client, config
from kubernetes.stream.ws_client import create_websocket

from harness.errors import SandboxError
from harness.sandbox.kubernetes.spec import APPLY
from harness.text import printable
from harness.tunnel.frames import Json

_GROUPS = {"jobs": "apis/batch/v1", "networkpolicies": "apis/networking.k8s.io/v1"}
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_REMEDIES = {
    "cannot be fulfilled": "Too many pods are being made at once. Call again.",
    "exceeded quota": "Raise the namespace's quota, or lower `warm` and `concurrency`.",
    "RuntimeClass": "Set `runtime` to a name that `kubectl get runtimeclass` lists.",
    "Unauthorized": "Renew the credentials in your kubeconfig.",
}


class NotFound(SandboxError):
    pass


class Conflict(SandboxError):
    """Nothing was changed, as when two creations race to update the quota."""


class Cluster:
    """Every method blocks."""

    def __init__(self, namespace: str, context: str | None) -> None:
        self.namespace = namespace
        self._settings = client.Configuration()
        self._settings.connection_pool_maxsize = 256
        self._settings.retries = 1
        file = os.environ.get("KUBECONFIG")
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not file and not context:
                config.load_incluster_config(self._settings)
            else:
                config.load_kube_config(file or "~/.kube/config", context, self._settings, False)
        except Exception as error:  # It may run a cloud's own program to sign in.
            raise SandboxError(
                f"No cluster is set up: {printable(str(error))[:300]}\n"
                "Set KUBECONFIG, and check that `kubectl get pods` works with it."
            ) from None
        self._client = client.ApiClient(self._settings)

    def call(self, method: str, path: str, body: Json | None = None, **query: object) -> Json:
        def attempt() -> Json:
            with self._open(method, path, body, query, 15) as response:
                return dict(json.load(response))

        for pause in _PAUSES:
            with contextlib.suppress(Conflict):
                return attempt()
            time.sleep(random.uniform(0, pause))
        return attempt()

    def watch(self, pod: str, version: str) -> Iterator[Json]:
        """What happens to a pod after `version`, for up to a minute."""
        query = {"watch": 1, "fieldSelector": f"metadata.name={pod}", "resourceVersion": version}
        with self._open("GET", "pods", None, query | {"timeoutSeconds": 60}, 75) as response:
            yield from map(json.loads, response)

    def exec(self, pod: str, command: Sequence[str]) -> socket.socket:
        """A connected WebSocket that carries the command's streams."""
        query = {"command": list(command), "stdin": 1, "stdout": 1, "stderr": 1}
        url = "ws" + self._url(f"pods/{pod}/exec", query).removeprefix("http")
        try:
            headers = self._signed() | {"sec-websocket-protocol": "v4.channel.k8s.io"}
            return cast(socket.socket, create_websocket(self._settings, url, headers).sock)
        except Exception as error:
            said = printable(str(error).rpartition("-+-+-")[2].strip())[:400]
            raise SandboxError(f"The cluster refused exec: {said}\n{APPLY}") from None

    def _signed(self) -> dict[str, str]:
        token = self._settings.auth_settings().get("BearerToken", {}).get("value")
        return {"authorization": token} if token else {}

    def _url(self, path: str, query: Json) -> str:
        group = _GROUPS.get(path.partition("/")[0], "api/v1")
        place = f"{self._settings.host}/{group}/namespaces/{self.namespace}"
        return f"{place}/{path}?{urlencode(query, doseq=True)}"

    @contextlib.contextmanager
    def _open(
        self, method: str, path: str, body: Json | None, query: Json, seconds: float
    ) -> Iterator[Any]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            headers = self._signed() | {"Content-Type": kind, "Accept": "application/json"}
            answer = self._client.call_api(
                method, self._url(path, query), headers, body, _request_timeout=(5, seconds)
            )
            with contextlib.closing(answer.response) as response:
                if answer.status >= 300:
                    raise _refusal(answer.status, response.read(8192))
                yield response
        except SandboxError:
            raise
        except Exception as error:
            raise SandboxError(
                f"The cluster at {self._settings.host} does not answer: "
                f"{printable(str(error))[-300:]}\nCheck that `kubectl get pods` works."
            ) from None


def _refusal(status: int, body: bytes) -> SandboxError:
    said = body.decode(errors="replace")
    with contextlib.suppress(ValueError, KeyError, TypeError):
        said = json.loads(body)["message"]
    remedy = next((text for cause, text in _REMEDIES.items() if cause in said), APPLY)
    error = {404: NotFound, 409: Conflict}.get(status, SandboxError)
    return error(f"The cluster refused: {printable(said)[:600]}\n{remedy}")
