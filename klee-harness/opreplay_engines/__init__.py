"""From C to bitcode, and from bitcode to path constraints."""
