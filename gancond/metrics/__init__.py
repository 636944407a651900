"""Measures of generated images, on NumPy arrays."""
