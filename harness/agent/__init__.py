"""Handing the tools to a model. The names here are the stable interface."""

from harness.agent.agent import Agent
from harness.agent.stand_in import StandIn
from harness.agent.toolbox import Toolbox

__all__ = ["Agent", "StandIn", "Toolbox"]
