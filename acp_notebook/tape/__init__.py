"""Records turns in a file, and replays them without the agent. docs/tapes.md describes the format."""
