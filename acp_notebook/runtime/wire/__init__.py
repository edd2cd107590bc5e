"""From a command, a URL or a pair of streams to ordered JSON-RPC messages."""
