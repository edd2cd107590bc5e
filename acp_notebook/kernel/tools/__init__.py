"""The `notebook` MCP server, through which an agent works in the live kernel."""
