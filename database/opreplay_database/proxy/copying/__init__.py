"""COPY through the proxy, in both directions and all three formats."""
