"""The lab's servers, and the tools that run beside them."""
