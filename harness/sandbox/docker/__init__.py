"""Containers on a Docker engine."""

from harness.sandbox.docker.provider import DockerProvider

__all__ = ["DockerProvider"]
