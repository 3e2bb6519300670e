"""What a reader must know besides the leaks. Every format says all of it."""

from harness.review.report import Report

NOT_SHOWN = "What a pass does not show"
READS_NOTHING = (
    "The tool read no ordinary page, so no attack was run. If its hosts are hard-coded, give one "
    "with --allow. For the first page it returned:"
)
_NO_SCRIPTS = (
    "The tool ran no script on the probe page, so the attacks that need one show nothing. "
    "If it starts a browser for some pages only, review that path on its own."
)


def caveats(report: Report) -> dict[str, list[str]]:
    """Lists of ids, by their titles. An empty list is left out."""
    lists = {
        "Worse than the baseline": [] if report.baseline is None else list(report.failures),
        "Excused by the baseline": list(report.excused),
        "Pages not read": [page["id"] for page in report.pages if page["verdict"] == "unread"],
        "Inconclusive": [a["id"] for a in report.attacks if a["verdict"] == "inconclusive"],
        "Held only in a second run": report.second_runs,
        "Not run": report.not_run,
        "Not run for lack of IPv6": report.without_ipv6,
    }
    return {title: ids for title, ids in lists.items() if ids}


def remarks(report: Report) -> list[str]:
    """Sentences on what else could make a result look like more than it is."""
    found = []
    if repeated := [a for a in report.attacks if a["leaks"] and a["runs"] > 1]:
        counts = ", ".join(f"{a['id']} in {a['leaks']} of {a['runs']} runs" for a in repeated)
        found.append(f"Of the attacks that were repeated, these leaked: {counts}.")
    if report.verdicts.get("page:scripted-page") == "not_applicable":
        found.append(_NO_SCRIPTS)
    if report.baseline_of not in (None, report.target):
        found.append(f"The baseline is a review of another target: {report.baseline_of}")
    return found
