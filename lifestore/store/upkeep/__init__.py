"""Work on a whole store: check, gc, merge, backup, repair and statistics."""
