"""What a conversation is: items, turns, events and the reducer that builds them. Nothing here does I/O."""
