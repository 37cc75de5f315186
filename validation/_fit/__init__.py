"""The check of a whole fit: its draws, and every group that is stored beside them."""
