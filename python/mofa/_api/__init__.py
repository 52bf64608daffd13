"""The third layer: agents, sessions and tools."""
