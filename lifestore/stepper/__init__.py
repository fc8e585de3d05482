"""From a rule to the code that steps tiles, and boards that are stepped by it without Hashlife."""
