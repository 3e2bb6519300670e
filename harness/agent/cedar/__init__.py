"""Cedar rules over a tool call."""
