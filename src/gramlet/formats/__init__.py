"""File formats, one to a module: bytes to and from plain arrays and settings."""
