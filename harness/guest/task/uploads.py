"""Giving files to a field, by the chooser that a click on it opens."""

import asyncio

from playwright.async_api import FileChooser

from harness.guest.task import mouse
from harness.guest.task.elements import Problem, TaskTab
from harness.tunnel.frames import Json

# A field that is neither shown nor sent has handed its earlier files to a script already.
_SET = """(field, { files, add }) => {
  const all = new DataTransfer(), names = files.map((file) => file.name);
  const keeps = add && field.multiple && ((field.name && field.form) || field.offsetWidth > 20);
  for (const old of keeps ? field.files : []) if (!names.includes(old.name)) all.items.add(old);
  for (const { name, kind, content } of files)
    all.items.add(new File([Uint8Array.fromBase64(content)], name, { type: kind }));
  field.files = all.files;
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}"""


class Uploads:
    def __init__(self) -> None:
        self._chooser: asyncio.Future[FileChooser] | None = None

    def take(self, chooser: FileChooser) -> bool:
        """Whether an upload was waiting for this chooser."""
        if self._chooser is None or self._chooser.done():
            return False
        self._chooser.set_result(chooser)
        return True

    async def upload(self, tab: TaskTab, ref: str, files: list[Json], add: bool) -> None:
        """With `add`, a field that takes several keeps those that it has."""
        element = await tab.element(ref)
        if cause := (await element.call("mayUpload")).get("cause"):
            raise Problem(cause)
        try:
            await mouse.move_to(element)
            self._chooser = asyncio.Future()
            await mouse.click(tab)
            async with asyncio.timeout(mouse.PATIENCE):
                chooser = await self._chooser
        except TimeoutError:
            raise Problem("no_chooser") from None
        finally:
            self._chooser = None
            await element.call("freeForms")
        if len(files) > 1 and not chooser.is_multiple():
            raise Problem("one_file")
        await chooser.element.evaluate(_SET, {"files": files, "add": add})
