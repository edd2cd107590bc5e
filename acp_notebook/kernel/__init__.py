"""All that touches IPython or ipykernel."""
