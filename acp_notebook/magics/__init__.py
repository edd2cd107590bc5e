"""`%acp` and `%%acp`: they parse, call the Python API and display what it gives."""
