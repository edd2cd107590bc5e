"""Python values and files on their way to an agent, and its answers on their way back."""
