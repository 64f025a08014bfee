"""The models, and the parts that they share."""
