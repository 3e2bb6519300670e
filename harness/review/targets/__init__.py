"""The tools that a review can attack, and how each is called."""
