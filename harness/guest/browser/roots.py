"""Where Chromium looks for further certificate roots."""

import os

ROOTS = os.path.expanduser("~/.pki/nssdb")
