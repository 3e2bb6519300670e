"""A step of the build: install the JavaScript libraries, each in /opt/lab/NAME.

The image has no npm, and these have no dependencies, so their archives are fetched directly.
"""

import base64
import hashlib
import io
import os
import ssl
import sys
import tarfile
import urllib.request
from pathlib import Path

# To upgrade one, take both from `npm view NAME version dist.integrity`.
PACKAGES = [
    {  # Writes a sheet's numbers and dates as Excel shows them.
        "name": "numfmt",
        "version": "4.0.1",
        "sha512": "P+C1JTxlTO0thySpEGxUR72Z7mnpIH73Dw2Xdw9QGhtlZdB4k1u0owNUTpNiT1dsw9jQCgpQa3gjRaXo8lhdXw==",  # noqa: E501
        "files": ["dist/index.js", "LICENSE"],
    },
]

registry = os.environ.get("npm_config_registry") or "https://registry.npmjs.org"  # noqa: SIM112
roots = ssl.create_default_context()
for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE", "npm_config_cafile"):  # A company's own roots.
    if os.environ.get(name):
        roots.load_verify_locations(os.environ[name])

for package in PACKAGES:
    folder = Path("/opt/lab", package["name"])
    url = f"{registry.rstrip('/')}/{package['name']}/-/{folder.name}-{package['version']}.tgz"
    with urllib.request.urlopen(url, timeout=180, context=roots) as response:
        archive = response.read()
    if hashlib.sha512(archive).digest() != base64.b64decode(package["sha512"]):
        sys.exit(f"{url} does not match the hash in npm_packages.py.")
    folder.mkdir(exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(archive)) as packed:
        for name in package["files"]:
            (folder / Path(name).name).write_bytes(packed.extractfile(f"package/{name}").read())
