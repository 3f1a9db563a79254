"""What rules do to single calls, for their author. This handles plaintext, and writes none to a file."""
