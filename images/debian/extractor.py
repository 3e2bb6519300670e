"""A step of the build: install Mozilla's Readability.js, which finds a page's main content.

The image has no npm, and the package has no dependencies, so its archive is fetched directly.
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

# To upgrade, take both from `npm view @mozilla/readability version dist.integrity`.
VERSION = "0.6.0"
SHA512 = "juG5VWh4qAivzTAeMzvY9xs9HY5rAcr2E4I7tiSSCokRFi7XIZCAu92ZkSTsIj1OPceCifL3cpfteP3pDT9/QQ=="

registry = os.environ.get("npm_config_registry") or "https://registry.npmjs.org"  # noqa: SIM112
url = f"{registry.rstrip('/')}/@mozilla/readability/-/readability-{VERSION}.tgz"
roots = ssl.create_default_context()
for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE", "npm_config_cafile"):  # A company's own roots.
    if os.environ.get(name):
        roots.load_verify_locations(os.environ[name])
with urllib.request.urlopen(url, timeout=180, context=roots) as response:
    archive = response.read()
if hashlib.sha512(archive).digest() != base64.b64decode(SHA512):
    sys.exit(f"{url} does not match the hash in extractor.py.")

folder = Path("/opt/lab/readability")
folder.mkdir(exist_ok=True)
with tarfile.open(fileobj=io.BytesIO(archive)) as package:
    for name in ("Readability.js", "LICENSE.md"):
        (folder / name).write_bytes(package.extractfile(f"package/{name}").read())
