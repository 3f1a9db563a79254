"""Lets an unmodified application use encrypted columns, by speaking PostgreSQL's protocol on both sides."""
