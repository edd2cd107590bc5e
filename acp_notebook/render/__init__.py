"""Turns as HTML and as plain text.

Every tag in the HTML is written here or by a library that escapes its input, and every tag is closed explicitly,
which the live view relies on. Text from an agent, a tool or a tape only ever becomes text.
"""

Bundle = dict[str, str]
"""A Jupyter mime bundle."""
