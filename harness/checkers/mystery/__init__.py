"""Chapter 13's mystery tools. If you are doing that chapter, all that is in here is a spoiler."""
