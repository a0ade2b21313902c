"""Words, offset units, normalising and hashes: one rule for each."""
