"""`Sandbox`: the ways to declare one."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Self

from harness.errors import ConfigError, SandboxError
from harness.resources import BROWSER_IMAGE
from harness.sandbox.checks.run import CheckResult, run_checks
from harness.sandbox.declaration import (
    Declaration,
    SandboxBudget,
    SharedNetwork,
    usual_budget,
)
from harness.sandbox.execute import Executor
from harness.sandbox.provider import Provider

_BUDGET = SandboxBudget()


class Sandbox(Executor):
    """Declare with `container`, `kubernetes` or `provider`. Nothing starts until it is used."""

    cluster: Mapping[str, str | None] = MappingProxyType({})  # Its namespace and context, in one.

    @classmethod
    def container(
        cls,
        *,
        image: str | None = None,
        docker_path: str | os.PathLike[str] | None = None,
        network: bool | SharedNetwork = False,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget | None = None,
        runtime: str | None = None,
        chromium_sandbox: bool = False,
    ) -> Self:
        """A fresh Docker container for each call, from an image or from a Dockerfile's folder."""
        if (image is None) == (docker_path is None):
            raise ConfigError("Give exactly one of image= and docker_path=.")
        context = None if docker_path is None else Path(docker_path).absolute()
        declaration = Declaration(
            str(context) if image is None else image,
            network,
            timeout_seconds,
            max_output_bytes,
            usual_budget(runtime, chromium_sandbox) if budget is None else budget,
            runtime=runtime,
            chromium_sandbox=chromium_sandbox,
        )
        return cls(declaration, functools.partial(_docker, context), "docker")

    @classmethod
    def kubernetes(
        cls,
        *,
        image: str = BROWSER_IMAGE,
        namespace: str = "browser-sandbox-lab",
        context: str | None = None,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget | None = None,
        runtime: str | None = None,
        chromium_sandbox: bool = False,
    ) -> Self:
        """A fresh pod for each call. `context` is the kubeconfig's; `runtime` a runtime class."""
        if not re.fullmatch("[a-z0-9][a-z0-9-]{0,62}", str(namespace)):
            raise ConfigError("namespace must be lower-case letters, digits and hyphens.")
        declaration = Declaration(
            image,
            False,
            timeout_seconds,
            max_output_bytes,
            usual_budget(runtime, chromium_sandbox) if budget is None else budget,
            runtime=runtime,
            chromium_sandbox=chromium_sandbox,
        )
        made = cls(declaration, functools.partial(_kubernetes, namespace, context), "kubernetes")
        made.cluster = {"namespace": namespace, "context": context}
        return made

    @classmethod
    def provider(
        cls,
        factory: Callable[[], Provider],
        *,
        name: str,
        image: str = BROWSER_IMAGE,
        network: bool | SharedNetwork = False,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget = _BUDGET,
    ) -> Self:
        """A sandbox on a provider of your own. `factory` is called once, at first use."""
        if not callable(factory):
            raise ConfigError("factory must be a function or class that returns a provider.")
        declaration = Declaration(image, network, timeout_seconds, max_output_bytes, budget)
        return cls(declaration, factory, name)

    def check(self, only: Iterable[str] = ()) -> list[CheckResult]:
        """Put the provider through the provider checks, or through those named in `only`."""
        return list(run_checks(self, only))


def _docker(context: Path | None) -> Provider:
    from harness.sandbox.docker.provider import DockerProvider  # Slow to import.

    return DockerProvider(context)


def _kubernetes(namespace: str, context: str | None) -> Provider:
    try:
        from harness.sandbox.kubernetes.provider import KubernetesProvider
    except ModuleNotFoundError as error:
        raise SandboxError(
            f"Kubernetes needs {error.name}. Install the project with its extra: "
            'pip install ".[kubernetes]" in a clone.'
        ) from None
    return KubernetesProvider(namespace, context)
