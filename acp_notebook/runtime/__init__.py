"""Runs agents and their sessions. All of it lives on the thread of `loop`, and none of it imports IPython."""
