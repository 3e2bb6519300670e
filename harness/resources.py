"""Where the images, chapters, manual and manifests are: in the wheel, or in a checkout."""

import re
from pathlib import Path

PACKAGE = Path(__file__).parent
_ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent
IMAGES = _ROOT / "images"
NOTEBOOKS = _ROOT / "notebooks"
MANUAL = _ROOT / "docs"
MANIFESTS = _ROOT / "deploy" / "kubernetes.yaml"
SECCOMP = PACKAGE / "sandbox" / "seccomp.json"

_PINS = (IMAGES / "debian" / "requirements.txt").read_text()
PLAYWRIGHT_VERSION: str = re.findall(r"^playwright==([\d.]+)", _PINS, re.MULTILINE)[0]
BROWSER_IMAGE = f"browser-sandbox-lab:debian-{PLAYWRIGHT_VERSION}"
NODE_IMAGE = "browser-sandbox-lab:node"
WEBKIT_IMAGE = "browser-sandbox-lab:webkit"
