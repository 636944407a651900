"""The package behind the gancond book: conditioning GANs with auxiliary tasks."""

__version__ = "0.1.0"
