"""The density, posterior and evidence checks. They see only the contracts, and give a `Reading`."""
