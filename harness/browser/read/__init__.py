"""From a page's whole text to the part that a call asks for."""
