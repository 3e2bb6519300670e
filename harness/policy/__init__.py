"""What may be reached. Pure rules: nothing here opens a file or a socket."""
