"""Files that a released MoFA made, and the program that had it make them."""
