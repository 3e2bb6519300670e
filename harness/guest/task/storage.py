"""Taking a signed-in state from the browser, and giving it back. See page/storage.js."""

import json

from harness.guest.task.elements import TaskTab
from harness.tunnel.frames import Json


async def collect(tab: TaskTab, origin: str) -> Json:
    """Only a page of `origin` can read its session storage and IndexedDB. `unkept` is the rest."""
    state: Json = dict(await tab.page.context.storage_state())
    saved = next((one for one in state["origins"] if one["origin"] == origin), {"origin": origin})
    unkept = ["session storage and IndexedDB, since the open page is on another origin"]
    for frame in tab.frames.readable():
        if found := await tab.call(frame, "readStorage", {"origin": origin}):
            saved, unkept = {"localStorage": []} | saved | found["kept"], found["unkept"]
            break
    return {"state": state | {"origins": [saved]}, "unkept": unkept}


async def restore(tab: TaskTab, origin: str, state: Json) -> None:
    await tab.page.context.add_cookies(state["cookies"])
    for saved in state["origins"]:
        if saved.get("indexedDB"):  # The page has its databases open, and this closes them.
            wanted = {"origin": origin, "storageTypes": "indexeddb"}
            await tab.session.send("Storage.clearDataForOrigin", wanted)
        given = {"origin": origin, "saved": json.dumps(saved)}
        if not (await tab.call(tab.frames.top, "writeStorage", given))["whole"]:
            tab.notices.append(["state_in_part"])
    await tab.page.reload(wait_until="commit", timeout=0)
