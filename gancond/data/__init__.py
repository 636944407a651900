"""Data that need no download, and windows cut from them."""
