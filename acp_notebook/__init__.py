"""Any Agent Client Protocol coding agent, inside your own Jupyter kernel."""
