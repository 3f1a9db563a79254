"""The rule language and the shipped rule sets."""
