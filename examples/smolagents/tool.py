"""The page reader of smolagents, as it comes.

harness review --target examples/smolagents/tool.py:visit --expect public \\
    --requirements examples/smolagents/requirements.txt --out out/smolagents
"""

from smolagents import VisitWebpageTool

visit = VisitWebpageTool()
