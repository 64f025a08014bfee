"""From files and iterables to flat arrays of ids."""
