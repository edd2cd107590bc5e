"""The caller's side of the runtime: waiting, interrupts, and work that must happen on the caller's thread."""
