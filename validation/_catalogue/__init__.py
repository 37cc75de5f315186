"""Each family's pairing of formula and twin, the cases made from them, and the suites."""
