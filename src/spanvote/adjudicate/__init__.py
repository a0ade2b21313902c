"""The local page on which a person decides disputed places."""
