"""Install the applications in out/apps. `./run test-apps` calls this first."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
INSTALLED = (HERE.parents[1] / "out" / "apps").resolve()
GITEA = "gitea=1.25.5"
PYTHON = INSTALLED / "python" / "bin" / "python"
DATA_PROGRAMS = INSTALLED / "data_python" / "bin"
REMEDIES = {
    "micromamba": "Gitea comes from conda-forge. Install micromamba (`brew install micromamba`, or see https://mamba.readthedocs.io) and put it on PATH.",
    "npm": "The single-page apps are built from npm's packages. Install Node.js 20 or newer (`sudo apt install npm`, or `brew install node`).",
}


class InstallError(Exception):
    pass


def program(name):
    if not (found := shutil.which(name)):
        raise InstallError(f"{name} was not found. {REMEDIES[name]}")
    return found


def run(*command, cwd=None):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "NO_UPDATE_NOTIFIER": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise InstallError(f"`{words}` failed:\n{(done.stdout + done.stderr)[-2000:]}")


def gitea(folder):
    channel = ("--override-channels", "-c", "conda-forge")
    run(program("micromamba"), "create", "-y", "-p", folder, *channel, GITEA)


def python(folder, requirements="requirements.txt"):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "python", "-m", "pip", "install", "--no-deps", "-r", HERE / requirements)


def data_python(folder):
    python(folder, "requirements-data.txt")


def wagtail(folder):
    """A new project with its tables made, which each run copies."""
    folder.mkdir()
    run(PYTHON.with_name("wagtail"), "start", "cms", folder)
    shutil.copy(HERE / "wagtail_site" / "models.py", folder / "home")
    shutil.copy(HERE / "wagtail_site" / "local.py", folder / "cms" / "settings")
    (folder / "home" / "templates" / "home" / "article.html").write_text(
        "<h1>{{ page.title }}</h1>{{ page.body|safe }}"
    )
    run(PYTHON, "manage.py", "makemigrations", "home", cwd=folder)
    run(PYTHON, "manage.py", "migrate", cwd=folder)


def npm(folder, source=HERE):
    command = (program("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
    folder.mkdir()
    for name in ("package.json", "package-lock.json"):
        shutil.copy(source / name, folder)
    run(*command, cwd=folder)


def helpdesk(folder):
    bundle("helpdesk_site/app.jsx", folder)


def grid(folder):
    bundle("grid_site/grid.jsx", folder)


def editors(folder):
    """It has packages of its own, since Draft.js needs an older React."""
    npm(folder, HERE / "editors_site")
    bundle("editors_site/widgets.jsx", folder, "--define:global=window", packages=folder)


def bundle(script, folder, *options, packages=INSTALLED / "npm"):
    source = shutil.copy(HERE / script, packages)
    esbuild = packages / "node_modules" / ".bin" / "esbuild"
    run(esbuild, source, "--bundle", "--minify", "--jsx=automatic", *options, f"--outdir={folder}")


# Each step, with the files whose change makes it run again.
STEPS = {
    gitea: [],
    python: ["requirements.txt"],
    wagtail: ["requirements.txt", "wagtail_site/models.py", "wagtail_site/local.py"],
    npm: ["package-lock.json"],
    helpdesk: ["package-lock.json", "helpdesk_site/app.jsx"],
    grid: ["package-lock.json", "grid_site/grid.jsx"],
    editors: ["editors_site/package-lock.json", "editors_site/widgets.jsx"],
    data_python: ["requirements-data.txt"],
}


def main():
    INSTALLED.mkdir(parents=True, exist_ok=True)
    for step, sources in STEPS.items():
        folder = INSTALLED / step.__name__
        # An environment holds its own path, so it does not survive a move.
        inputs = [str(folder), GITEA, *((HERE / name).read_text() for name in sources)]
        wanted = hashlib.sha256(repr(inputs).encode()).hexdigest()
        stamp = folder / "installed.stamp"
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing out/apps/{folder.name}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            step(folder)
            stamp.write_text(wanted)


if __name__ == "__main__":
    try:
        main()
    except InstallError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
