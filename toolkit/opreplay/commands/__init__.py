"""One module for each command. A command checks, calls and prints; the logic is elsewhere."""
