"""What `corpus check` finds out about a pack's operators."""
