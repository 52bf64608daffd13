"""Times MoFA beside its peers, at each interface, against a provider on loopback."""
