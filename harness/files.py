"""Writing a file whole or not at all: a failure leaves what was there, and nothing else."""

import contextlib
import errno
import os
import secrets
import stat
from pathlib import Path

from harness.errors import ConfigError


def write_whole(
    path: str | os.PathLike[str],
    content: str | bytes,
    *,
    private: bool = False,
    new: bool = False,
    parents: bool = False,
) -> None:
    """Text is written as UTF-8. A file that is replaced keeps its mode, and a link its target.

    `private`: only the owner can read it, even for a moment, and a link is replaced, not followed.
    `new`: fail if anything has that name, a link included. `parents`: make its folder.
    """
    path, data = Path(path), content.encode() if isinstance(content, str) else content
    try:
        if parents:
            path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        if private or new:
            _write_and_rename(path, data, None, 0o600 if private else 0o666, new=new)
        elif not path.exists():
            _write_and_rename(Path(os.path.realpath(path)), data, None, 0o666)
        elif not path.is_file() or _is_descriptor(path):  # A stream cannot be swapped for another.
            path.write_bytes(data)
        elif os.access(path, os.W_OK):
            _write_and_rename(path.resolve(), data, path.stat(), 0o600)
        else:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: OSError) -> ConfigError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = "Free some space" if full else "Check the path, and that its folder can be written to"
    return ConfigError(f"Cannot write {path}: {error.strerror}. {remedy}, then try again.")


def _write_and_rename(
    path: Path, data: bytes, old: os.stat_result | None, mode: int, *, new: bool = False
) -> None:
    temporary = path.parent / f".{secrets.token_hex(8)}.new"
    with contextlib.ExitStack() as undo:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            undo.callback(temporary.unlink, missing_ok=True)
            if old:
                with contextlib.suppress(OSError):  # Only root may give a file away.
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # Some file systems say only now that they are full.
        if new:  # Claims the name. A hard link would too, but shared folders often have none.
            path.touch(0o600, exist_ok=False)
            undo.callback(path.unlink)
        temporary.replace(path)
        undo.pop_all()


def _is_descriptor(path: Path) -> bool:
    """Such as /dev/stdout, which may lead to a file that the shell holds open."""
    if path.parent.resolve() == Path("/dev/fd").resolve():
        return True
    return path.is_symlink() and _is_descriptor(path.parent / path.readlink())
