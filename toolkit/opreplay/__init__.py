"""Reproduce bugs in an encrypted database's operators from stand-in inputs."""
