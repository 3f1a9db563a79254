"""What rules do to single calls, for their author. All of this handles plaintext, and writes none to a file."""
