"""For type checkers only: what the bundled plugins add to the kernel at run time."""
