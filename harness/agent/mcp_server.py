"""A toolbox as an MCP server, over standard input and output."""

import base64
import functools
from importlib.metadata import version
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server.lowlevel import Server

from harness import loop
from harness.agent.elicitation import Elicitations
from harness.agent.toolbox import NOTICE, Toolbox
from harness.browser.task.screenshots import for_models
from harness.browser.tool_schema import Tool

_RESULT_SCHEMA = {
    "type": "object",
    "properties": {"untrusted": {"type": "string"}},
    "required": ["untrusted"],
}


def hints(tool: Tool) -> types.ToolAnnotations:
    """Any action on a page may delete or buy something. A program's container is thrown away."""
    contained = tool.grant == "python"
    return types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=not (tool.read_only or contained),
        idempotent_hint=tool.read_only or contained,
        open_world_hint=not contained,
    )


def make_server(toolbox: Toolbox) -> Server[Any]:
    elicitations = Elicitations()

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=toolbox.describe(tool),  # Many clients drop a server's instructions.
                input_schema=tool.schema,
                # A schema would oblige a picture to come with structured content.
                output_schema=None if tool.name == "browser_screenshot" else _RESULT_SCHEMA,
                annotations=hints(tool),
            )
            for tool in toolbox.offered.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: Any, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        work = functools.partial(toolbox.acall, request.name, request.arguments or {}, agent="mcp")
        call = await elicitations.run(context, request, work)
        if isinstance(call, types.InputRequiredResult):
            return call
        if call.result.get("code") == "unknown_tool":  # By the protocol, not a tool's error.
            raise MCPError(types.INVALID_PARAMS, call.reason)
        content: list[types.ContentBlock] = [types.TextContent(text=call.for_model())]
        # Some clients give the model this in place of `content`. A page cannot add or drop a key.
        fields = {"untrusted": NOTICE, **call.data}
        if not call.screenshot:
            failed = "error" in call.result
            return types.CallToolResult(content=content, structured_content=fields, is_error=failed)
        for kind, data in await loop.blocking(for_models, call.screenshot):
            content.append(types.ImageContent(data=base64.b64encode(data).decode(), mime_type=kind))
        # No structured content: a client that shows its model that alone would lose the picture.
        return types.CallToolResult(content=content, _meta={"harness/result": fields})

    return Server(
        "harness",
        version=version("browser-sandbox-lab"),
        instructions=toolbox.briefing() or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve(toolbox: Toolbox) -> None:
    server = make_server(toolbox)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
