"""Runs pip so that it can build nothing. The arguments are pip's.

`--only-binary` does not cover a source archive that a wheel depends on by its URL. But pip builds
and clones only in other processes, so here it may start none.

It runs in the build of a reviewed tool's image, so it needs only the standard library.
"""

import hashlib
import importlib.util
import os
import runpy
import ssl
import sys
import urllib.request
from typing import Any

# For an image that has no pip, as the browser image has none. It needs Python 3.10 or later.
PIP_URL = (
    "https://files.pythonhosted.org/packages/81/58/"
    "267b69da183283de67d6f1567dca30b7725f556a5a96451a096e426097e4/pip-26.3.1-py3-none-any.whl"
)
PIP_SHA256 = "5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb"
STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn")


def download_pip(path: str) -> None:
    context = ssl.create_default_context(cafile=os.environ.get("PIP_CERT"))
    try:
        with urllib.request.urlopen(PIP_URL, timeout=60, context=context) as response:
            wheel = response.read()
    except OSError as error:
        sys.exit(f"The image has no pip, and PyPI gave none ({error}). Add pip to the image.")
    if hashlib.sha256(wheel).hexdigest() != PIP_SHA256:
        sys.exit(f"{PIP_URL} is not the file that was expected. Add pip to the image.")
    with open(path, "wb") as file:
        file.write(wheel)


def refuse_processes(event: str, arguments: "tuple[Any, ...]") -> None:
    # On Alpine, pip runs the C library's loader to learn which wheels fit.
    if event in STARTS_A_PROCESS and not str(arguments[0]).startswith("/lib/ld-musl-"):
        raise PermissionError("That package is not a wheel, and nothing may be built")


def main() -> None:
    if not importlib.util.find_spec("pip"):
        download_pip("/tmp/wheels/pip.zip")
        sys.path.insert(0, "/tmp/wheels/pip.zip")
    sys.addaudithook(refuse_processes)
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
