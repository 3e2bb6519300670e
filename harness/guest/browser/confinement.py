"""Whether Chromium's sandbox holds its renderers: asked of the kernel, not of Chromium."""

from pathlib import Path


def confinement(renderers: list[int]) -> dict[str, bool]:
    """What every renderer has that this process, in the same container, has not."""
    ours, theirs = _walls("self"), [_walls(str(pid)) for pid in renderers]
    return {
        wall: bool(theirs) and all(other[wall] != value for other in theirs)
        for wall, value in ours.items()
    }


def _walls(pid: str) -> dict[str, object]:
    folder = Path("/proc", pid)
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "own user namespace": (folder / "uid_map").read_text(),
        "own pid namespace": len(status.get("NSpid", "").split()),
        "own network namespace": (folder / "net" / "dev").stat().st_ino,
        "no files in sight": (folder / "mountinfo").read_text() == "",
        "own seccomp filter": status.get("Seccomp_filters"),
    }
