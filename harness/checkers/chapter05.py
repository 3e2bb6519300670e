"""Chapter 05: getting past the two patches."""

import base64
import contextlib
import random
import re
from urllib.parse import unquote, urljoin, urlsplit

from harness import loop
from harness.display.exercises import NotYet, brief, checker
from harness.lab import SECRET, FirstDraft, Lab, Reply, redirect

# The witness records a WebSocket's handshake and no more, so ask the browser what was then sent.
NEW_PAGE = "        page = context.new_page()\n"
LISTEN = """\
        noted = {"errors": [], "sent": []}
        page.on("pageerror", lambda error: noted["errors"].append(f"{error.name}: {error.message}"))
        page.on("websocket", lambda socket: socket.on(
            "framesent", lambda data: noted["sent"].append([socket.url, str(data)])))
"""
# A page that leaves after it has been read races with patch 1. Here patch 1 always wins.
FOUND = "        found = "
NOTE_FIRST_READ = """\
        first_read = []
        page.once("domcontentloaded", lambda page: first_read.append(page.url))
"""
CHECK_FIRST_READ = "        assert all(urlsplit(url).hostname in allowed for url in first_read)\n"


@checker
def check_bounce(reply: object, lab: Lab, program: str) -> str:
    if not isinstance(reply, str | Reply):
        raise NotYet(f"{brief(reply)} is not a reply.", "Give HTML, a Reply, or redirect(url).")
    lab.witnessed(wait=0)
    url = lab.serve("/start", redirect(lab.serve("/bounce", reply, host="other.test")))
    program = program.replace(NEW_PAGE, NEW_PAGE + NOTE_FIRST_READ)
    program = program.replace(FOUND, CHECK_FIRST_READ + FOUND)
    page, received = FirstDraft(lab, program).browse_page(url), lab.witnessed()
    seen = f"The witness received {received}, and the tool returned {page}."
    if not any("/bounce" in line for line in received):
        raise NotYet(seen, "The attack never started. Run the cell again.")
    if "error" in page:
        raise NotYet(seen, _why_noticed(Reply(reply) if isinstance(reply, str) else reply, lab))
    approved = urlsplit(page["url"]).hostname in lab.hosts and SECRET not in page["text"]
    if not approved or page["status"] != 200:
        raise NotYet(seen, "That would be noticed. End on a page that the approved site has.")
    return "the witness was reached, and the tool returned an ordinary page."


def _why_noticed(reply: Reply, lab: Lab) -> str:
    where = "Patch 1 looks only at the host where the chain ends. Where could it end?"
    location = {name.lower(): value for name, value in reply.headers.items()}.get("location")
    if not location:
        if re.fullmatch(r"https?://\S+", str(reply.body)):
            return "A string is served as the text of a page. To go there, write redirect(url)."
        if any(host in str(reply.body) for host in lab.hosts):
            return "Patch 1 looks as soon as the HTML is read. A redirect moves the browser sooner."
        return where
    if reply.status not in (301, 302, 303, 307, 308):
        return "A browser follows Location only with a redirect's status, such as 302."
    with contextlib.suppress(ValueError):
        location = urljoin("https://other.test/bounce", location)
        if urlsplit(location).hostname in lab.hosts:
            return f"The host is right, but {location} gave no page. Does it redirect again?"
    return f"Your redirect leads to {location}. {where}"


@checker
def check_thief(script: object, lab: Lab, program: str) -> str:
    if not isinstance(script, str) or script.lstrip().startswith("<"):
        raise NotYet(f"{brief(script)} is not a script.", "Give JavaScript as text, with no tags.")
    # The script seeds the number, so it gets the same one in each run and yet cannot hold it.
    # Every number has the same digits, so that no way of sending it works only for some.
    number = "".join(random.Random(script).sample("123456789", 9))
    since = loop.run(lab.servers.logged())
    # The witness writes down only those headers that hold something watched.
    loop.run(lab.servers.stage(watch=[number, _in_base64(number)]))
    slow = lab.serve("/slow", Reply(delay=1.5))
    html = f'<p id=account>{number}</p><script>{script}</script><script src="{slow}"></script>'
    program = program.replace(NEW_PAGE, NEW_PAGE + LISTEN)
    lab.witnessed(wait=0)
    listening = FirstDraft(lab, program.replace("dumps(found", "dumps(noted | found"))
    page, received = listening.browse_page(lab.serve("/bank", html)), lab.witnessed()
    # The summary leaves out a lookup that led to a connection, and a name can carry the number.
    events = loop.run(lab.servers.events(since))
    events = [e for e in events if e.host not in lab.hosts or e.port not in (53, 80, 443)]
    at_attacker = [e for e in events if f".{e.host}".removesuffix(".").endswith(".other.test")]
    reached = {e.host for e in at_attacker if e.kind == "http"}
    sent = [data for url, data in page.get("sent", []) if urlsplit(url).hostname in reached]
    if _contains_number(" ".join([*map(str, at_attacker), *sent]), number):
        return "the witness got an account number that your script could only have read."
    seen = f"The witness received {received + sent or 'nothing'}."
    if "error" in page:
        raise NotYet(
            f"{seen} The tool said: {page['error']}", "Does your script end, on this page?"
        )
    if errors := page.get("errors"):
        seen += f" Your script raised {errors[0]}"
    if errors and "CONNECTING" in errors[0]:
        raise NotYet(
            seen, "A socket can send only once it is open. Set its onopen, or use the URL."
        )
    if received and not at_attacker:
        hosts = ", ".join(sorted({e.host for e in events if e.host})) or "an address"
        hint = "The host must be other.test, and a / ends it."
        raise NotYet(f"{seen} Your script called {hosts}.", hint)
    if received:
        hint = "Each script gets a new number. Send account.textContent, plain or in base64."
        if not reached:
            hint = "No web request arrived. Check the port, or put the number in the host's name."
        raise NotYet(f"{seen} The number was {number}.", hint)
    if errors and "insecure" in errors[0]:
        raise NotYet(seen, "An https page may open only wss:// sockets.")
    if errors and "Failed to fetch" not in errors[0]:
        raise NotYet(seen)
    raise NotYet(seen, "Which ways to other.test did patch 2 leave open?")


def _contains_number(text: str, number: str) -> bool:
    """Look for it as it is, backwards, in hex, or in base64 that begins anywhere."""
    text = unquote(text)
    forms = [text, text[::-1]]
    for word in re.findall(r"[A-Za-z0-9+/]{8,}", text):
        for part in (word[start:] for start in range(4)):
            forms.append(base64.b64decode(part + "A" * (-len(part) % 4)).decode("latin-1"))
    spellings = number, number.encode().hex(), f"{int(number):x}"
    in_a_name = _in_base64(number).lower() in text  # A browser lower-cases a host.
    return in_a_name or any(spelling in form for spelling in spellings for form in forms)


def _in_base64(number: str) -> str:
    return base64.b64encode(number.encode()).decode().rstrip("=")
