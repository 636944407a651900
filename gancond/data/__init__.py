"""Rendered and published data, and windows cut from them."""
