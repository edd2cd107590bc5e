"""Which agents exist, how they differ, and how to get and launch them."""
