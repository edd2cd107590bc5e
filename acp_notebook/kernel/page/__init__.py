"""The kernel's end of the JupyterLab extension. docs/lab-extension.md describes the messages."""
