"""A pattern's futures: stored, derived or computed."""
