"""What a task adds to that: actions, tabs and signing in."""
