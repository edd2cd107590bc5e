"""The Python API. Each operation is written once, and `Session` and `AsyncSession` differ only in how they wait."""
