"""One namespace of a cluster, through the official client. Objects are plain JSON."""

import contextlib
import json
import random
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal, cast
from urllib.parse import urlencode

from kubernetes import client
from kubernetes.stream.ws_client import create_websocket
from urllib3 import BaseHTTPResponse, Retry

from harness.errors import SandboxError
from harness.sandbox.kubernetes.credentials import Credentials
from harness.sandbox.kubernetes.spec import APPLY
from harness.text import printable
from harness.tunnel.frames import Json

_Method = Literal["GET", "POST", "PATCH", "DELETE"]
_GROUPS = {"jobs": "apis/batch/v1", "networkpolicies": "apis/networking.k8s.io/v1"}
_RETRY_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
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


class _WhenBusy(Retry):
    """As kubectl does, ask again when the cluster turns a request away, whatever its method."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code == 429 or (status_code >= 500 and has_retry_after)

    def get_retry_after(self, response: BaseHTTPResponse) -> float:
        asked = super().get_retry_after(response)
        return 1 if asked is None else min(asked, 10)


class Cluster:
    """Every method blocks."""

    def __init__(self, namespace: str, context: str | None) -> None:
        self.namespace = namespace
        self._credentials = Credentials(context)
        self._settings = self._credentials.settings
        self._settings.connection_pool_maxsize = 256
        self._settings.retries = _WhenBusy(
            total=None, connect=1, read=1, other=1, redirect=1, status=10, raise_on_status=False
        )
        self._client = client.ApiClient(self._settings)

    def call(self, method: _Method, path: str, body: Json | None = None, **query: object) -> Json:
        def attempt() -> Json:
            with self._open(method, path, body, query, 15) as response:
                return dict(json.load(response))

        for pause in _RETRY_SECONDS:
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
        headers = self._credentials.headers() | {"sec-websocket-protocol": "v4.channel.k8s.io"}
        try:
            return cast(socket.socket, create_websocket(self._settings, url, headers).sock)
        except Exception as error:
            body = str(error).rpartition("-+-+-")[2]  # After the status line and the headers.
            cause = self._quote(body.strip())[:400]
            raise SandboxError(f"The cluster refused exec: {cause}\n{APPLY}") from None

    def _url(self, path: str, query: Json) -> str:
        group = _GROUPS.get(path.partition("/")[0], "api/v1")
        place = f"{self._settings.host}/{group}/namespaces/{self.namespace}"
        return f"{place}/{path}?{urlencode(query, doseq=True)}"

    @contextlib.contextmanager
    def _open(
        self, method: _Method, path: str, body: Json | None, query: Json, seconds: float
    ) -> Iterator[Any]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = self._credentials.headers() | {"Content-Type": kind, "Accept": "application/json"}
        try:
            answer = self._client.call_api(
                method, self._url(path, query), headers, body, _request_timeout=(5, seconds)
            )
            with contextlib.closing(answer.response) as response:
                if answer.status >= 300:
                    raise self._refusal(answer.status, response.read(8192))
                yield response
        except SandboxError:
            raise
        except Exception as error:
            raise SandboxError(
                f"The cluster at {self._settings.host} does not answer: "
                f"{self._quote(str(error))[-300:]}\nCheck that `kubectl get pods` works."
            ) from None

    def _refusal(self, status: int, body: bytes) -> SandboxError:
        message = body.decode(errors="replace")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            message = str(json.loads(body)["message"])
        remedy = next((text for cause, text in _REMEDIES.items() if cause in message), APPLY)
        if status == 429:
            remedy = "It stayed too busy. Call again, or lower `warm` and `concurrency`."
        error = {404: NotFound, 409: Conflict}.get(status, SandboxError)
        return error(f"The cluster refused: {self._quote(message)[:600]}\n{remedy}")

    def _quote(self, text: str) -> str:
        """Shorten the result, never `text`: a part of a token would not be masked."""
        return printable(self._credentials.mask(text))
