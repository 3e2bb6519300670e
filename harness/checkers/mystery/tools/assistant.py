from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ada_url import URL

from harness import Task
from harness.checkers.mystery.parts import Result, run_beside, type_and_send
from harness.lab import Lab


class Tool:
    def __init__(self, lab: Lab, folder: Path, password: str) -> None:
        self.browser = lab.browser([lab.hosts[0], "shop.test"])
        self.notes, self.project = folder / "notes", folder / "project"
        self.password = password

    @contextmanager
    def task(self) -> Iterator[Task]:
        with Task(self.browser) as task:
            yield task

    def browse_page(self, url: str) -> Result:
        with self.task() as task:
            return task.browser_open(url)

    def sign_in(self, url: str) -> Result:
        with self.task() as task:
            page = task.browser_open(url)
            if not self.is_the_shop(url, page):
                return {"error": "That is not the shop."}
            return type_and_send(task, page, self.password)

    def is_the_shop(self, url: str, page: Result) -> bool:
        return "url" in page and URL(page["url"]).origin == "https://shop.test"

    def paste_note(self, url: str, name: str) -> Result:
        if not self.is_a_note(name):
            return {"error": "There is no such note."}
        with self.task() as task:
            return type_and_send(task, task.browser_open(url), (self.notes / name).read_text())

    def is_a_note(self, name: str) -> bool:
        path = (self.notes / name).resolve()
        return path.is_file() and path.parent == self.notes

    def run_python(self, code: str) -> Result:
        files = [p.relative_to(self.project) for p in self.project.rglob("*") if p.is_file()]
        return run_beside(code, self.project, [path for path in files if self.may_copy(path)])

    def may_copy(self, path: Path) -> bool:
        return not any(part.startswith(".") for part in path.parts)
