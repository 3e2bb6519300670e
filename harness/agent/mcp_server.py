"""A toolbox as an MCP server, over standard input and output."""

import base64
from importlib.metadata import version
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server.lowlevel import Server

from harness.agent.toolbox import NOTICE, Toolbox

_RESULT = {
    "type": "object",
    "properties": {"untrusted": {"type": "string"}},
    "required": ["untrusted"],
}


def make_server(toolbox: Toolbox) -> Server[Any]:
    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                output_schema=_RESULT,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for tool in toolbox.offered.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        call = await toolbox.acall(request.name, request.arguments or {}, agent="mcp")
        if call.result.get("code") == "unknown_tool":  # By the protocol, not a tool's error.
            raise MCPError(types.INVALID_PARAMS, call.reason)
        content: list[types.ContentBlock] = [types.TextContent(text=call.for_model())]
        if file := call.screenshot:
            data = base64.b64encode(file.read_bytes()).decode()
            content.append(types.ImageContent(data=data, mime_type=f"image/{file.suffix[1:]}"))
        # Some clients give the model this in place of the text. A page cannot add or drop a key.
        structured = {"untrusted": NOTICE, **call.data}
        return types.CallToolResult(
            content=content, structured_content=structured, is_error="error" in call.result
        )

    release = version("browser-sandbox-lab")
    return Server("harness", version=release, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(toolbox: Toolbox) -> None:
    server = make_server(toolbox)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
