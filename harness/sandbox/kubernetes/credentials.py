"""Finding a cluster and signing in to it, with errors that never hold a token."""

import base64
import contextlib
import os
import re
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml  # type: ignore[import-untyped]
from kubernetes import client, config
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from harness.errors import SandboxError
from harness.outbound import fits_in_header, is_loopback, mask
from harness.text import printable

# The client would ignore these, and so act with more rights than kubectl.
_IMPERSONATION = ("as", "as-uid", "as-groups", "as-user-extra")


class Credentials:
    """From the kubeconfig, as kubectl reads it, or in a pod from its service account."""

    def __init__(self, context: str | None) -> None:
        self.settings: Any = client.Configuration(proxy="")  # Only a proxy-url replaces that.
        self._tokens: set[str] = set()  # Every one that was sent, since a token may be renewed.
        file = os.environ.get("KUBECONFIG")
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not file and not context:
                config.load_incluster_config(self.settings)
            else:
                self._load(file or "~/.kube/config", context)
            self._choose_proxy()
        except SandboxError:
            raise
        except Exception as error:  # It may run a cloud's own program to sign in.
            raise _not_loaded(error) from None

    def _load(self, files: str, context: str | None) -> None:
        merger = KubeConfigMerger(files)
        if merger.config is None:
            raise config.ConfigException("Invalid kube-config file. No configuration found.")
        # Of several files, kubectl takes the first one's context, and the client the last one's.
        named = [context, *(one.get("current-context") for one in merger.config_files.values())]
        context = next(filter(None, named), None)
        loader = KubeConfigLoader(merger.config, context, config_base_path=None)
        name = loader.current_context["context"].get("user")
        entry = merger.config["users"].get_with_name(name, safe=True)
        user = (entry and entry.safe_get("user")) or {}
        if key := next(filter(user.get, _IMPERSONATION), None):
            raise SandboxError(
                f"The kubeconfig's user has `{key}:`, and the harness cannot impersonate. Use a "
                "context whose user signs in as that account, as with `kubectl create token`."
            )
        loader.load_and_set(self.settings)
        if user.get("tokenFile"):
            token_file = Path(entry.path).absolute().parent / user["tokenFile"]
            self.settings.refresh_api_key_hook = lambda _: self._read_token(token_file)

    def _read_token(self, file: Path) -> None:
        """Before each request. The last token stands while the file is being replaced."""
        with contextlib.suppress(OSError):
            if token := file.read_text("utf-8").strip():
                self.settings.api_key["BearerToken"] = f"Bearer {token}"

    def _choose_proxy(self) -> None:
        """A proxy-url always stands, since it may be a tunnel to another machine's loopback."""
        settings, host = self.settings, self.settings.host
        if not settings.proxy:
            settings.proxy = urllib.request.getproxies().get(urlsplit(host).scheme)
            is_exempt = is_loopback(host) or should_bypass_proxies(host, settings.no_proxy or "")
            if is_exempt or not settings.proxy:
                settings.no_proxy = "*"
                return
        proxy = urlsplit(settings.proxy if "://" in settings.proxy else f"http://{settings.proxy}")
        if proxy.scheme != "http":
            raise SandboxError(
                f"The cluster's proxy is {proxy.scheme}://, and only http:// can carry `exec`. "
                "Change the kubeconfig's proxy-url or HTTPS_PROXY, or name the host in NO_PROXY."
            )
        settings.proxy = f"http://{proxy.netloc.rpartition('@')[2]}{'' if proxy.port else ':80'}"
        settings.no_proxy = "none.invalid"  # If it were empty, NO_PROXY would be read again.
        if proxy.username:
            login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
            encoded = base64.b64encode(login.encode()).decode()
            settings.proxy_headers = {"proxy-authorization": f"Basic {encoded}"}
            self._tokens.add(encoded)

    def headers(self) -> dict[str, str]:
        """The header that signs a request, if any does. This renews a token that has expired."""
        try:
            value = self.settings.auth_settings().get("BearerToken", {}).get("value")
        except Exception as error:
            raise _not_loaded(error) from None
        if not value:
            return {}
        scheme, _, token = value.partition(" ")
        token = token.lstrip("\ufeff").strip()  # A token's file often ends in a newline.
        if not fits_in_header(token):
            raise SandboxError(
                "The cluster's token holds a line break or a character that is not plain ASCII. "
                "Correct the kubeconfig's token, its tokenFile, or the program that it runs."
            )
        self._tokens.add(token)
        return {"authorization": f"{scheme} {token}"}

    def mask(self, text: str) -> str:
        for token in tuple(self._tokens):
            text = mask(text, token, "[token]")
        return text


def _not_loaded(error: Exception) -> SandboxError:
    """No token is known yet, so none can be masked. Words that may quote one are left out."""
    if isinstance(error, config.ConfigException):
        # It quotes names and paths. A word this long is a key, pasted where its path should be.
        cause = re.sub(r"\S{160,}", "...", printable(str(error)))[:300]
    elif isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        cause = f"line {error.problem_mark.line + 1} of the kubeconfig is not valid YAML."
    elif isinstance(error, OSError) and error.filename:
        cause = f"the kubeconfig or its tokenFile cannot be read: {error.strerror}."
    else:
        cause = f"the kubeconfig or its credentials did not load ({type(error).__name__})."
    return SandboxError(
        f"No cluster is set up: {cause}\n"
        "Set KUBECONFIG, and check that `kubectl get pods` works with it."
    )
