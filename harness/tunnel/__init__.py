"""Many byte streams over one pair of standard streams. Both ends run these same files."""
