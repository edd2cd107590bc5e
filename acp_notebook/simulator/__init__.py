"""A deterministic ACP agent with no model behind it, for demos and tests. docs/simulator.md describes it."""
