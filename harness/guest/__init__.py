"""What runs inside a container. It is sent as source at each start, so an edit needs no rebuild.

These modules use the standard library, Playwright, each other and the tunnel, and nothing else.
"""
