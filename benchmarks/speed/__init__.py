"""gramlet beside the programs that it replaces."""
