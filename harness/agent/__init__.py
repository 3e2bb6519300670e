"""Handing the tools to a model. The names here are the stable interface."""

from harness.agent.agent import Agent, Turn
from harness.agent.stand_in import StandIn
from harness.agent.toolbox import Call, Toolbox

__all__ = ["Agent", "Call", "StandIn", "Toolbox", "Turn"]
