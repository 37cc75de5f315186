"""The posterior check: draws against a reference, or against their own model's density."""
