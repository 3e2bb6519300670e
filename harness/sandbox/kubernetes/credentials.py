"""Finding a cluster and signing in to it, with errors that never hold a token."""

import os
import re

import yaml  # type: ignore[import-untyped]
from kubernetes import client, config

from harness.errors import SandboxError
from harness.outbound import fits_in_header, is_loopback, mask
from harness.text import printable


class Credentials:
    """From the kubeconfig, or in a pod from its service account."""

    def __init__(self, context: str | None) -> None:
        self.settings = client.Configuration()
        self._tokens: set[str] = set()  # Every one that was sent, since a token may be renewed.
        file = os.environ.get("KUBECONFIG")
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not file and not context:
                config.load_incluster_config(self.settings)
            else:
                config.load_kube_config(file or "~/.kube/config", context, self.settings, False)
        except Exception as error:  # It may run a cloud's own program to sign in.
            raise _not_loaded(error) from None
        # A kubeconfig's own proxy-url stands: it may be a tunnel to another machine's loopback.
        environments_proxy = client.Configuration(host=self.settings.host).proxy
        if is_loopback(self.settings.host) and self.settings.proxy == environments_proxy:
            self.settings.no_proxy = "*"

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
