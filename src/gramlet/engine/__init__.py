"""What every kernel needs: compilation, vector instructions, random numbers and threads."""
