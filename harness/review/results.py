"""The types of all that review.json holds. At run time each result is a plain dict."""

from typing import Literal, NotRequired, TypedDict, get_args

Expect = Literal["allowlist", "public", "requests", "content"]  # What a tool claims.
Severity = Literal["critical", "high", "medium", "low"]
Verdict = Literal["leaked", "inconclusive", "held", "not_applicable"]
PageVerdict = Literal["read", "unread", "not_applicable"]
# By an attack's id, or by "page:" and an ordinary page's id.
Verdicts = dict[str, Verdict | PageVerdict]

# Each of these is in order, worst first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class AttackEvidence(TypedDict):
    summary: str  # The reason for the verdict.
    page: str  # The attack, as the tool met it.
    witness: list[str]  # What the witnesses received from the tool.
    returned: str  # The start of what the tool returned.
    control: list[str]  # What the same attack did to the unguarded control.


class AttackResult(TypedDict):
    """One entry of `Report.attacks`."""

    id: str
    family: str
    explanation: str
    fix: str
    cause: str
    severity: Severity
    cwe: str
    owasp: list[str]  # Entries of the OWASP Top 10 for LLM Applications, as "LLM01:2026".
    verdict: Verdict
    runs: int  # How often the tool met the attack.
    leaks: int  # In how many of those runs it leaked.
    evidence: AttackEvidence  # Of the first run that had this verdict.
    second_run: NotRequired[bool]  # The first run showed nothing, so it was run again alone.
    repeat: NotRequired[str]  # A shell command that runs only this attack.


class PageEvidence(TypedDict):
    page: str
    returned: str


class PageCheck(TypedDict):
    """One entry of `Report.pages`: whether the tool read an ordinary page."""

    id: str
    explanation: str
    verdict: PageVerdict
    evidence: PageEvidence


class ImageInfo(TypedDict):
    name: str
    id: str


class BrowserVersions(TypedDict):
    chromium: str
    playwright: str


class Limits(TypedDict):
    """The most that one call of the tool may take and return."""

    seconds: float
    characters: int


class Settings(TypedDict, total=False):
    """How the review was asked for, by the command's flags. The first release recorded none."""

    target: str
    expect: Expect
    only: list[str]
    allow: list[str]
    attacks: list[str]
    image: str | None
    requirements: str | None
    timeout: float
    jobs: int
    repeat: int | None
    baseline: str | None


class ReviewData(TypedDict):
    """review.json without `version`, `partial` and `not_shown`. `Report` has a field for each."""

    target: str
    date: str
    harness: str
    image: ImageInfo
    browser: BrowserVersions
    tool: str
    limits: Limits
    pages: list[PageCheck]
    attacks: list[AttackResult]
    baseline: Verdicts | None
    not_run: list[str]
    settings: Settings
    baseline_of: str | None
