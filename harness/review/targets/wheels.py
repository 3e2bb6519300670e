"""`--requirements`: a Python tool's packages, in an image that is built once.

Invariants:
- Nothing is built, since that runs a package's code, with a network. The file can name only wheels,
  and guest/lab/install_wheels.py refuses whatever else they depend on.
- pip runs in the build, never on the host.
"""

import hashlib
import re
import tempfile
from pathlib import Path

from harness.config import FilePath, read_text
from harness.errors import ConfigError, SandboxError
from harness.install import engine, images
from harness.install.system import say
from harness.resources import PACKAGE

_INSTALLER = PACKAGE / "guest" / "lab" / "install_wheels.py"
_DOCKERFILE = """FROM {base}
USER root
COPY . /tmp/wheels
RUN cd /tmp/wheels && PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore \\
    python3 install.py install --only-binary :all: --no-cache-dir --disable-pip-version-check \\
    --progress-bar off --find-links . -r 0.txt && rm -rf /tmp/wheels
USER 65534:65534
"""
_OPTION = re.compile(r"(--[\w-]+|-\w)[ =]*(.*)")
_INCLUDES = ("-r", "--requirement", "-c", "--constraint")
# Every other option could make pip build something.
_HARMLESS = {"-i", "--index-url", "--extra-index-url", "--no-index", "--trusted-host", "--pre"}
_HARMLESS |= {"--require-hashes", "--prefer-binary", "-f", "--find-links"}
_NAME = r"[A-Za-z0-9][\w.-]*\s*(?:\[[\w\s,.-]*\])?\s*"
_MARKER_AND_HASHES = r"(?P<after>(?:\s*;(?:(?!\s-).)*)?(?:\s+--hash[= ]\S+)*)"
_NAMED = re.compile(rf"{_NAME}(?:[(<>=!~][\w\s()<>=!~*,.+]*)?{_MARKER_AND_HASHES}")
_WHEEL = re.compile(
    rf"(?P<name>{_NAME}@\s*)?(?P<where>[^#?]+?\.whl)(?:#sha\w+=\w+)?{_MARKER_AND_HASHES}"
)
_ARCHIVE = re.compile(r"(?i)\.(zip|tar|t[gbxl]z|tar\.\w+)$")


class Wheels:
    """Reads a requirements file at once, so that a mistake is reported before anything starts."""

    def __init__(self, path: FilePath) -> None:
        self._path = Path(path).expanduser()
        self._names: dict[Path, str] = {}
        self.files: dict[str, bytes] = {}  # The requirements and the wheels, by name.
        self._read(self._path)

    def install(self, base: str) -> str:
        """The name of an image that is `base` with the packages."""
        api = engine.connect()
        if images.labels(api, base) is None:
            raise SandboxError(images.missing(api, base))
        dockerfile = _DOCKERFILE.format(base=api.inspect_image(base)["Id"])
        files = self.files | {
            "Dockerfile": dockerfile.encode(),
            "install.py": _INSTALLER.read_bytes(),
        }
        digests = [(name, hashlib.sha256(data).digest()) for name, data in sorted(files.items())]
        tag = f"browser-sandbox-lab-built:{hashlib.sha256(repr(digests).encode()).hexdigest()[:12]}"
        if images.labels(api, tag) is not None:
            return tag
        say(f"Installing {self._path} into an image. This happens once.")
        with tempfile.TemporaryDirectory() as name:
            for file, data in files.items():
                Path(name, file).write_bytes(data)
            try:
                images.build(api, Path(name), tag)
            except SandboxError as error:
                raise ConfigError(
                    f"{self._path} could not be installed. Each package needs a wheel for the "
                    "image's Python, and so does all that it depends on. For anything else, "
                    f"build an image and give --image. pip said:\n{_pip_output(error)}"
                ) from None
        return tag

    def _read(self, path: Path) -> str:
        """Take in a requirements file, and return its name in the build."""
        if path.resolve() not in self._names:
            name = self._names[path.resolve()] = f"{len(self._names)}.txt"
            text = re.sub(r"(?m)(^|[^\S\n])#.*", "", read_text(path)).replace("\\\n", " ")
            lines = [self._checked_line(" ".join(line.split()), path) for line in text.split("\n")]
            self.files[name] = "".join(f"{line}\n" for line in lines if line).encode()
        return self._names[path.resolve()]

    def _checked_line(self, line: str, path: Path) -> str:
        """The line as the build's pip is to see it. Raises ConfigError if it is not for wheels."""
        if option := _OPTION.fullmatch(line):
            flag, value = option[1], option[2].strip("\"'")
            if flag in _INCLUDES:
                return f"{flag} {self._read(path.parent / value)}"
            if flag in ("-f", "--find-links") and "://" not in value.removeprefix("file://"):
                for wheel in sorted((path.parent / value.removeprefix("file://")).glob("*.whl")):
                    self._copy_wheel(wheel)
                return ""
            if flag == "--only-binary":
                return ""
            if flag in _HARMLESS and re.fullmatch(r"(\w\S*)?", value):
                return line
        elif named := _WHEEL.fullmatch(line):
            if re.fullmatch(r"https?://\S+", named["where"]):
                return line
            if "://" not in (where := named["where"].removeprefix("file://")):
                copied = self._copy_wheel(path.parent / where)
                return f"{named['name'] or ''}file:///tmp/wheels/{copied} {named['after']}".strip()
        elif not line or (
            _NAMED.fullmatch(line) and not _ARCHIVE.search(re.split(r"\s*[;[]| -", line)[0])
        ):
            return line
        raise ConfigError(
            f"{path}: {line!r:.100} is not a package's name or a wheel. Write it like "
            "httpx==0.28.1. For code that has to be built, make an image and give --image."
        )

    def _copy_wheel(self, wheel: Path) -> str:
        try:
            self.files[wheel.name] = wheel.read_bytes()
        except OSError as error:
            raise ConfigError(f"{wheel} cannot be read: {error.strerror}. Check it.") from None
        return wheel.name


def _pip_output(error: SandboxError) -> str:
    """The part of a failed build's log that follows the engine's "Running in" line."""
    build_log = str(error).partition("\n")[2]
    return build_log.rpartition("Running in")[2].partition("\n")[2] or str(error)
