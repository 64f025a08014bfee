"""Fast, small text models."""
