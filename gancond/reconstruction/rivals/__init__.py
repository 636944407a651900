"""The other methods of the thesis's table 2.1.

Images and maps are (n, channels, H, W) tensors from -1 to 1, and masks are (n, 1, H, W), with 1 where known.
"""
