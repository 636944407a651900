"""Networks. None of them knows a chapter."""
