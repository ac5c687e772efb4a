"""A deployment's state as one file, and back."""
