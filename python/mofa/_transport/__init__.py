"""The lowest layer: the kernel's process, its sockets, calls and callbacks."""
