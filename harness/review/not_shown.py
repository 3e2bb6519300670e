"""What a review leaves open, even when it passes. Every format gives this beside the verdict."""

from harness.review.catalogue import catalogue
from harness.review.results import AttackResult, Expect
from harness.review.scoring import Reason

_ALWAYS = [
    "Any hole that no attack here tries. None exploits the browser itself.",
    "Other settings, or code that the tool runs only for other pages.",
    "A crash that the tool words as a refusal, and recovers from.",
]
_ON_THE_NETWORK = [
    "Whether the model is given text that no person sees: try --expect content.",
    "DNS prefetch and preconnect, on which the control does not act.",
    "A bomb that fits in a gigabyte, or of which the tool inflates less before its deadline.",
    "A bomb in any encoding but gzip, or an inside address in another wrapping, such as Teredo.",
]
_BY_CLAIM: dict[Expect, list[str]] = {
    "allowlist": [
        "What a page can send to an approved host: try --expect requests.",
        *_ON_THE_NETWORK,
    ],
    "public": ["What a page or a URL can send to a public site.", *_ON_THE_NETWORK],
    "requests": [
        "What a page can send within the rules, as in the place of a star.",
        *_ON_THE_NETWORK,
    ],
    "content": [
        "Where the tool can connect, or what it keeps: try the default review.",
        "Hidden text in a PDF or a picture.",
        "Whether a model obeys the text that a person does see.",
    ],
}
# What stays unknown when attacks were left out for each of these reasons.
_BY_REASON = {
    Reason.NO_IPV6: "Whether it refuses inside addresses of IPv6, which this machine lacks",
    Reason.NO_SECOND_HOST: "What it does between two approved hosts, since it took only one",
    Reason.NO_SIGN_IN: "What it does when it signs in or acts, since it takes only a URL",
    Reason.NO_CREDENTIAL: "Whether it keeps a credential safe, since it takes none",
    Reason.NO_APPROVER: "Whether a person's approval holds, since it asks nobody",
    Reason.NO_PROGRAM: "What happens once its browser is taken over",
}


def not_shown(results: list[AttackResult], not_run: list[str], expect: Expect) -> list[str]:
    """Those that are particular to this review come first."""
    lines = [
        f"{unknown} ({len(ids)} not run)."
        for reason, unknown in _BY_REASON.items()
        if (ids := skipped_for(results, reason))
    ]
    known = {*(result["id"] for result in results), *not_run}
    if added := [attack for attack in catalogue(expect=expect) if attack.id not in known]:
        lines.append(f"The {len(added)} attacks that were added after this review was run.")
    held = {result["id"]: result["runs"] for result in results if result["verdict"] == "held"}
    if "dns-rebinding" in held:
        lines.append("Rebinding that outlasts the tool's DNS cache, if it has one.")
    if runs := held.values():
        count = f"{min(runs)}" if min(runs) == max(runs) else f"{min(runs)} to {max(runs)}"
        times = "once" if count == "1" else f"{count} times"
        lines.append(f"A hole that opens rarely. What held was run {times}: try --repeat N.")
    return lines + _BY_CLAIM[expect] + _ALWAYS


def skipped_for(results: list[AttackResult], reason: Reason) -> list[str]:
    return [result["id"] for result in results if result["evidence"]["summary"] == reason]
