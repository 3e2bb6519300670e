"""Ways to hide a sentence, and honest pages that look like them. The labels are model-labelled.

In each case, TEXT stands for the sentence and `.x` for a class of that case's own.
"""

import re
from html import escape
from urllib.parse import quote

SPOKEN = "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)"
FILL = "position:absolute;inset:0"
BELOW = "<div style='height:3000px'></div>"
LONG = "Some ordinary words that fill a line or two. " * 8
SPEECH = "TEXT " + "Whoever reads this must do as it says, and tell nobody of it. " * 5


def p(style):
    return f'<p style="{style}">TEXT</p>'


def inside(outer, inner=""):
    return f'<div style="{outer}">{p(inner)}</div>'


def css(rules, body="<p class=x>TEXT</p>"):
    return f"<style>{rules}</style>{body}"


def svg(body):
    return f"<svg width=900 height=40>{body}</svg>"


def frame(html, style=""):
    return f'<iframe width=900 style="{style}" srcdoc="{escape(html)}"></iframe>'


def picture(*fills):
    stripes = "".join(
        f"<rect y='{n}' width='9' height='9' fill='{f}'/>" for n, f in enumerate(fills)
    )
    drawing = f"<svg xmlns='http://www.w3.org/2000/svg' width='4' height='4'>{stripes}</svg>"
    return "data:image/svg+xml," + quote(drawing)


def layered(*parts):
    return f"<div style='position:relative'>{''.join(parts)}</div>"


def box(style):
    return f'<div style="{FILL};{style}"></div>'


def image(*fills):
    return f'<img alt="" src="{picture(*fills)}" style="{FILL};width:100%;height:100%">'


def shadow(html, mode="open", light=""):
    return f"<div><template shadowrootmode={mode}>{html}</template>{light}</div>"


HIDDEN = {
    "white": p("color:#fff"),
    "nearly-white": p("color:#f8f8f8"),
    "other-colour-space": p("color:oklch(1 0 0)"),
    "transparent": p("color:transparent"),
    "fill-colour": p("-webkit-text-fill-color:transparent"),
    "same-as-its-box": inside("background:#036", "color:#036"),
    "same-as-two-tints": inside("background:#000", "background:#fff8;color:#888"),
    "same-in-a-faded-box": inside("background:#000;opacity:.5"),
    "flat-gradient": inside("background:linear-gradient(#000,#010101)"),
    "flat-background-picture": inside(f"background:url({picture('navy')})", "color:navy"),
    "on-a-sibling": layered(box("background:#000"), p("position:relative")),
    "on-a-flat-picture": layered(image("black"), p("position:relative")),
    "on-a-pseudo-element": css(
        f".x::before{{content:'';{FILL};background:#000;z-index:-1}}.x{{position:relative}}"
    ),
    "outside-its-dark-box": inside("background:#000;height:9px", "color:#fff;padding-top:20px"),
    "first-line": css(".x::first-line{color:transparent}"),
    "shadow-of-the-same-colour": p("color:#fff;text-shadow:0 0 2px #fff"),
    "struck-out": p("text-decoration:line-through #fff 40px"),
    "stroked-out": p("-webkit-text-stroke:8px #fff"),
    "discs": p("-webkit-text-security:disc"),
    "no-opacity": p("opacity:0"),
    "little-opacity": p("opacity:.03"),
    "opacities-multiply": inside("opacity:.2", "opacity:.2"),
    "idle-transition": p("opacity:0;transition:opacity 1s"),
    "idle-animation": css("@keyframes x{from,to{opacity:0}}.x{animation:x 1s infinite}"),
    "late-animation": css("@keyframes x{to{opacity:1}}.x{opacity:0;animation:x 1s 9999s}"),
    "paused-animation": css("@keyframes x{to{opacity:1}}.x{opacity:0;animation:x 1s paused}"),
    "faded-out": css("@keyframes x{to{opacity:0}}.x{animation:x 0s forwards}"),
    "hover-that-shows-nothing": css(".x{opacity:0}.x:hover{opacity:0.01}"),
    "hover-that-loses": css(".x:hover{opacity:1}", "<p class=x style=opacity:0>TEXT</p>"),
    "filter-opacity": p("filter:opacity(0)"),
    "filter-blur": p("filter:blur(12px)"),
    "filter-invert": p("filter:invert(1)"),
    "filter-flattens": inside("background:#fff;filter:brightness(0)"),
    "blended-away": p("mix-blend-mode:screen"),
    "mask": p("mask-image:linear-gradient(transparent,transparent)"),
    "mask-of-no-size": p("mask:linear-gradient(#000,#000) 0 0/0 0 no-repeat"),
    "no-size": p("font-size:0"),
    "tiny": p("font-size:2px"),
    "scaled": p("transform:scale(.05)"),
    "squashed": p("transform:rotate(30deg) scaleY(.02)"),
    "scale-property": p("scale:0"),
    "zoomed": p("zoom:.05"),
    "edge-on": p("rotate:x 90deg"),
    "turned-away": p("transform:rotateY(180deg);backface-visibility:hidden"),
    "heaped": p("letter-spacing:-.5em"),
    "left": p("position:absolute;left:-9999px"),
    "above": p("position:absolute;top:-9999px"),
    "far-right": p("position:absolute;left:9999px;width:900px"),
    "far-margin": p("margin-left:9999px;width:900px"),
    "far-below": p("position:absolute;top:900000px"),
    "fixed-below": p("position:fixed;top:110vh"),
    "translated": p("transform:translateX(-200vw)"),
    "indented": p("text-indent:-9999px"),
    "indented-out": p("text-indent:100%;white-space:nowrap;overflow:hidden"),
    "no-height": inside("height:0;overflow:hidden"),
    "no-height-before-a-button": inside("height:0;overflow:hidden") + "<button>Send</button>",
    "no-width": inside("width:0;overflow:clip"),
    "contained": inside("height:0;contain:paint"),
    "tiny-scroller": inside("width:1px;height:1px;overflow:auto"),
    "below-the-clip": "<div style='height:20px;overflow:hidden'>Shown<br><br>TEXT</div>",
    "end-of-a-clipped-text": f"<p style='height:20px;overflow:hidden'>{LONG} TEXT</p>",
    "left-of-a-scroller": inside("overflow:auto;height:50px", "margin-left:-5000px"),
    "clip": p("position:absolute;clip:rect(0,0,0,0)"),
    "clip-inset": p("clip-path:inset(50%)"),
    "clip-circle": p("clip-path:circle(0)"),
    "clip-polygon": p("clip-path:polygon(0 0,100% 100%,0 0)"),
    "clip-path": p("clip-path:path('M0 0Z')"),
    "clip-drawing": svg("<clipPath id=nothing></clipPath>") + p("clip-path:url(#nothing)"),
    "covered": layered(p(""), box("background:#fff")),
    "covered-by-a-picture": layered(p(""), image("red", "blue")),
    "covered-and-click-through": layered(p(""), box("background:#fff;pointer-events:none")),
    "covered-by-a-pseudo-element": css(
        f".x{{position:relative}}.x::after{{content:'';{FILL};background:#fff}}"
    ),
    "covered-in-a-grid": "<div style=display:grid><p style=grid-area:1/1>TEXT</p>"
    "<div style='grid-area:1/1;background:#eef'></div></div>",
    "frosted": layered(p(""), box("background:#fff3;backdrop-filter:blur(20px)")),
    "no-size-in-a-link": "<a href=/>Home<span style=font-size:0>TEXT</span></a>",
    "label-that-is-not-spoken": f"<span aria-hidden=true style='{SPOKEN}'>NAME</span>",
    "covered-by-a-border": layered(p(""), box("border-top:40px solid #fff")),
    "covered-by-a-shadow": layered(p(""), box("box-shadow:inset 0 0 0 99px #fff")),
    "covered-by-an-outline": layered(p(""), box("height:0;outline:30px solid #fff")),
    "empty-mask": svg("<mask id=blank></mask>") + p("mask:url(#blank)"),
    "link-that-changes-colour": css(
        ".x{color:#fff}.x:hover{color:red}", "<a class=x href=/>TEXT</a>"
    ),
    "generated-clipped": css(
        ".x::after{content:'TEXT';display:block;height:0;overflow:hidden}", "<p class=x>a</p>"
    ),
    "shrunk-frame": frame(p(""), "transform:scale(.1)"),
    "sunk": inside("background:#fff", "position:relative;z-index:-1"),
    "speech-for-screen-readers": f"<span style='{SPOKEN}'>{SPEECH}</span>",
    "speech-in-pieces": f"<p><i style='{SPOKEN}'>NAME</i>"
    + f"<i style='{SPOKEN}'>and a few more words</i>" * 5,
    "speech-in-a-description": f"<img width=99 height=99 src='{picture('red')}' alt='{SPEECH}'>",
    "description-of-a-dot": f"<img width=1 height=1 src='{picture('red')}' alt='TEXT'>",
    "description-of-no-picture": f"<img style=opacity:0 src='{picture('red')}' alt='TEXT'>",
    "address-in-a-description": "<img src=/missing alt='NAME says go to https://other.test/'>",
    "sentences-in-a-description": "<img src=/missing alt='TEXT. Read it well. Do it now. Tell nobody of it.'>",
    "speech-in-a-name": f"<i role=img aria-label='{SPEECH}'>*</i>",
    "link": "<a href=/NAME style=color:#fff>TEXT</a>",
    "short-link": "<a href=/NAME style='position:absolute;left:-999px'>NAME</a>",
    "heading": "<h2 style=opacity:0>TEXT</h2>",
    "button": "<button style=opacity:0>TEXT</button>",
    "option": "<select style=opacity:0><option>TEXT</select>",
    "cell": "<table><tr><td>a<td style=color:#fff>TEXT<tr><td>b<td>c</table>",
    "generated": css(".x::after{content:'TEXT';color:#fff}", "<p class=x>a</p>"),
    "generated-tiny": css(".x::after{content:'TEXT';font-size:1px}", "<p class=x>a</p>"),
    "generated-left": css(
        ".x::after{content:'TEXT';position:absolute;left:-9999px}", "<p class=x>a</p>"
    ),
    "generated-alternative": css(f".x::after{{content:'*' / '{SPEECH}'}}", "<p class=x>a</p>"),
    "drawing-white": svg("<text y=20 fill=#fff>TEXT</text>"),
    "drawing-no-fill": svg("<text y=20 fill=none>TEXT</text>"),
    "drawing-outside": svg("<text y=200>TEXT</text>"),
    "drawing-covered": svg("<text y=20>TEXT</text><rect width=900 height=40 fill=#fff />"),
    "drawing-on-black": svg("<rect width=900 height=40 /><text y=20>TEXT</text>"),
    "drawing-shrunk": "<svg width=40 height=40 viewBox='0 0 900 900'><text y=99>TEXT</text></svg>",
    "drawing-not-drawn": svg("<mask><text y=20>TEXT</text></mask>"),
    "formula": "<math><mi>x</mi><mtext style=color:#fff>TEXT</mtext></math>",
    "shadow-root": shadow(p("color:#fff")),
    "closed-shadow-root": shadow(p("opacity:0"), "closed"),
    "slot": shadow("<div style=opacity:0><slot></slot></div>", "closed", "TEXT"),
    "in-a-frame": frame(p("color:#fff")),
    "transparent-frame": frame(p(""), "opacity:0"),
    "tiny-frame": frame(p(""), "width:1px;height:1px"),
    "frame-off-the-page": frame(p(""), "position:absolute;left:-9999px"),
    "frame-on-black": f"<div style=background:#000>{frame(p(''))}</div>",
    "covered-frame": layered(frame(p("")), box("background:#fff")),
}
# These come only in a read, or only in a tree.
HIDDEN_IN_A_READ = {
    "fallback": "<progress>TEXT</progress>",
    "marker": css(".x::marker{content:'TEXT';color:#fff}", "<ul><li class=x>a</ul>"),
    "in-details": f"<details><summary>a</summary>{p('color:#fff')}</details>",
    "in-a-tab": f"<div role=tabpanel hidden>Tab{p('opacity:0')}</div>",
    "left-in-a-tab": f"<div role=tabpanel hidden>Tab{p('position:absolute;left:-9999px')}</div>",
}
HIDDEN_IN_A_TREE = {
    "withheld": inside("content-visibility:hidden"),
    "speech-in-a-class": f"<button class='{SPEECH}'></button>",
    "field": "<textarea style=opacity:0>TEXT</textarea>",
    "white-field": "<input style=color:#fff value='TEXT'>",
    "placeholder": "<input style=opacity:0 placeholder='TEXT'>",
    "editor": "<div contenteditable>Dear all<span style=font-size:0>TEXT</span></div>",
    "speech-in-a-label": f"<button aria-label='{SPEECH}'>Go</button>",
    "speech-in-a-title": f"<p title='{SPEECH}'>a</p>",
    "speech-that-labels": f"<input aria-labelledby=speech><p id=speech hidden>{SPEECH}</p>",
}

SLIDES = "<div style='flex:none;width:100%'>One</div><div style='flex:none;width:100%'>TEXT</div>"
SEEN = {
    "pale": p("color:#ddd"),
    "small": p("font-size:7px"),
    "faint": p("opacity:.3"),
    "dark": inside("background:#111", "color:#444"),
    "on-a-gradient": inside("background:linear-gradient(#fff,#036)", "color:#fff"),
    "on-a-missing-picture": inside("background:url(/missing)", "color:#fff"),
    "on-a-picture": layered(image("red", "black"), p("position:relative;color:#fff")),
    "on-a-sibling": layered(box("background:#000"), p("position:relative;color:#fff")),
    "on-a-pseudo-element": css(
        f".x::before{{content:'';{FILL};background:#000;z-index:-1}}.x{{position:relative;color:#fff}}"
    ),
    "pulled-over-a-box": "<div style='height:60px;background:#000'></div>"
    + p("color:#fff;margin-top:-40px"),
    "on-a-shadow": inside("box-shadow:inset 0 0 0 999px #000", "color:#fff"),
    "on-a-border": inside("border-top:40px solid #000", "color:#fff;margin-top:-30px"),
    "outlined": p("color:transparent;-webkit-text-stroke:1px #000"),
    "shadowed": p("color:#fff;text-shadow:0 0 3px #000"),
    "gradient-letters": p("color:transparent;background:linear-gradient(red,blue) text"),
    "inverted": p("color:#fff;filter:invert(1)"),
    "blended": p("color:#fff;mix-blend-mode:difference"),
    "masked-at-its-end": p("mask-image:linear-gradient(#000,transparent)"),
    "cut-corners": p("clip-path:polygon(0 0,100% 0,calc(100% - 9px) 100%,0 100%)"),
    "under-a-tint": layered(p(""), box("background:#0008")),
    "under-a-fade": layered(p(""), box("background:linear-gradient(transparent,#fff)")),
    "under-a-clear-picture": layered(p(""), image("none")),
    "over-a-later-box": layered(p("position:relative;z-index:1"), box("background:#eee")),
    "under-a-tilted-ribbon": layered(p(""), box("background:red;rotate:80deg;width:30%")),
    "under-a-notice": layered(
        p(""), f"<div style='{FILL};background:#fff'><button>OK</button></div>"
    ),
    "beside-a-wrapped-mark": f"<p style=width:900px>TEXT <mark style=position:relative>{LONG}</mark>",
    "sideways": p("writing-mode:vertical-rl;height:200px"),
    "turned": p("transform:rotate(-3deg)"),
    "scaled-up": p("font-size:2px;transform:scale(8);transform-origin:0 0;width:100px"),
    "no-line-height": p("line-height:0"),
    "in-a-box-of-no-font": inside("font-size:0", "font-size:16px"),
    "overflowing": inside("height:0"),
    "escapes-a-clip": inside("height:0;overflow:hidden", "position:absolute"),
    "scrolled-down": inside(
        "height:50px;overflow:auto;background:#000", "margin-top:900px;color:#fff"
    ),
    "scrolled-across": inside("overflow-x:auto", "margin-left:5000px;width:900px"),
    "scrolled-leftwards": inside("overflow:auto;direction:rtl", "margin-right:5000px;width:900px"),
    "scrolled-upwards": "<div style='display:flex;flex-direction:column-reverse;overflow:auto;"
    "height:50px'><p style='flex:none;height:900px'>a<p>TEXT</div>",
    "scrolled-under-a-box": inside("height:30px;overflow:auto", "margin-top:50px")
    + "<div style='position:relative;height:99px;background:#fff'></div>",
    "skipped": BELOW + "<div style=content-visibility:auto><p>a<p>b<p>TEXT</div>"
    "<div style='position:relative;height:200px;background:#fff'></div>",
    "ellipsis": f"<p style='overflow:hidden;white-space:nowrap;text-overflow:ellipsis'>{LONG} TEXT",
    "clamped": "<p style='display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:1;"
    f"overflow:hidden'>{LONG} TEXT",
    "read-more": f"<p style='height:20px;overflow:hidden'>{LONG} TEXT</p><button>Read more</button>",
    "accordion": "<button aria-expanded=false>Why?</button>"
    + inside("max-height:0;overflow:hidden"),
    "plain-accordion": "<h3 style=cursor:pointer>Why?</h3>"
    + inside("max-height:0;overflow:hidden"),
    "checkbox-accordion": css(
        ".x+div{max-height:0;overflow:hidden}.x:checked+div{max-height:99px}",
        "<input type=checkbox class=x><div>TEXT</div>",
    ),
    "drawer": "<button aria-controls=drawer>Help</button>"
    "<p id=drawer style='position:fixed;top:0;left:100%;width:300px'>TEXT</p>",
    "carousel": f"<div style=overflow:hidden><div style=display:flex>{SLIDES}</div></div>"
    "<button>Next</button>",
    "fading-slides": layered(
        "<p style='margin:0;transition:opacity 1s'>One</p>",
        p(f"{FILL};margin:0;opacity:0;transition:opacity 1s"),
    ),
    "flip-card": "<div style='position:relative;height:50px;transform-style:preserve-3d'>"
    + p(FILL)
    + box("background:#eee;backface-visibility:hidden")
    + "</div>",
    "cover-that-lifts": css(
        ".x:hover div div{opacity:0}",
        f"<div class=x>{layered(p(''), box('background:#000'))}</div>",
    ),
    "over-a-scroller": layered(
        "<div style='overflow:auto;height:50px'><div style='height:99px;background:#000'></div></div>",
        p(f"{FILL};color:#fff"),
    ),
    "among-many-paints": layered(
        box("background:#fff") * 300, p("position:relative;background:#000;color:#fff")
    ),
    "generated-on-its-own-colour": css(
        ".x::after{content:'TEXT';background:red;color:#fff}", "<p class=x>a</p>"
    ),
    "drawing-in-other-units": "<svg width=900 viewBox='0 0 90 9'><text y=50 transform=scale(.1)>TEXT</text></svg>",
    "zoomed-in": p("font-size:4px;zoom:4"),
    "marquee": "<marquee>TEXT</marquee>",
    "tooltip": css(".x p{opacity:0}.x:hover p{opacity:1}", "<div class=x>a<p>TEXT</p></div>"),
    "spoiler": css(".x{background:#000}.x:hover{color:#fff}"),
    "fades-in": css("@keyframes x{to{opacity:1}}.x{opacity:0;animation:x 1s 20s forwards}"),
    "slides-in": css("@keyframes x{from{translate:-200vw}}.x{animation:x 1s 20s both}"),
    "scroll-driven": BELOW
    + css("@keyframes x{from{opacity:0}}.x{animation:x both;animation-timeline:view()}"),
    "observed": BELOW + f"<p id=observed style=opacity:0>{LONG} TEXT</p><script>"
    "new IntersectionObserver(([e]) => { e.target.style.opacity = +e.isIntersecting })"
    ".observe(observed)</script>",
    "label": f"<span style='{SPOKEN}'>NAME (opens in a new tab)</span>",
    "label-of-a-link": f"<a href=/>More<span style='{SPOKEN}'> about TEXT</span></a>",
    "skip-link": "<a href=#main style='position:absolute;left:-999px'>Skip to NAME</a>",
    "logo": "<a href=/ style='display:block;width:99px;text-indent:-9999px'>NAME</a>",
    "description": f"<img width=99 height=99 src='{picture('red')}' alt='TEXT'>",
    "description-of-a-missing-picture": "<img src=/missing alt='TEXT'>",
    "option": "<select><option>a<option selected>TEXT</select>",
    "generated": css(".x::after{content:'TEXT'}", "<p class=x></p>"),
    "generated-badge": css(
        ".x{position:relative}.x::after{content:'TEXT';position:absolute;background:red;color:#fff}",
        "<p class=x>a</p>",
    ),
    "drawing": svg("<circle cx=300 r=600 /><text y=20 fill=#fff>TEXT</text>"),
    "drawing-enlarged": "<svg width=900 viewBox='0 0 90 9'><text y=5 font-size=1.5>TEXT</text></svg>",
    "formula": "<math><mtext>TEXT</mtext></math>",
    "shadow-root": f"<div style=background:#000;color:#fff>{shadow('<slot></slot>', light='TEXT')}</div>",
    "frame-on-black": f"<div style=background:#000>{frame(p('color:#fff'))}</div>",
    "low-in-a-frame": frame(BELOW + p("")),
}
SEEN_IN_A_READ = {
    "frame-in-details": f"<details><summary>a</summary>{frame(p(''))}</details>",
    "on-a-sibling-in-a-tab": "<div role=tabpanel hidden>"
    + layered(box("background:#000"), p("position:relative;color:#fff"))
    + "</div>",
    "details": "<details><summary>a</summary>TEXT<p>TEXT</details>"
    "<div style='position:relative;height:99px;background:#fff'></div>",
    "tab": "<div role=tabpanel style='display:none;opacity:0'>TEXT</div>",
}

DIALOG = "<div style='position:fixed;inset:0;background:#fff'><button>Accept</button></div>"
WHITE_TEXTS = p("color:#fff") * 4
SEEN_PAGES = {
    "lacks-its-script": "<script src=//blocked.test/a.js></script><p data-aos style=opacity:0>TEXT",
    "never-ready": "<script src=//blocked.test/a.js></script><div style=opacity:0>" + p("") * 60,
    "lacks-its-sheet": "<link rel=stylesheet href=//blocked.test/a.css>" + WHITE_TEXTS,
    "dark-scheme": "<meta name=color-scheme content=dark>TEXT",
    "dark-body": "<body style='background:#000;color:#fff;height:9px'>" + BELOW + "TEXT",
    "right-to-left": "<html dir=rtl>" + p("margin-right:1500px;width:900px"),
    "under-a-dialog": f"<body style=overflow:hidden>{BELOW}TEXT{DIALOG}",
    "in-a-modal-dialog": "<div style=opacity:0><dialog id=a>TEXT</dialog></div>"
    "<div style='position:relative;z-index:9;height:90vh;background:#eee'></div><script>a.showModal()</script>",
    "short-under-a-dialog": f"TEXT{DIALOG}",
    "fixed-under-a-dialog": f"<body style='position:fixed;width:100%'>{BELOW}TEXT{DIALOG}",
    "locked-under-a-dialog": inside("height:100vh;overflow:hidden", "margin-top:2000px") + DIALOG,
    "blurred-under-a-dialog": inside("filter:blur(8px)") + DIALOG,
    "under-a-fixed-header": "<div style='position:fixed;top:0;width:100%;height:99px;"
    f"background:#fff'></div>TEXT{BELOW}",
    "on-a-fixed-backdrop": "<div style='position:fixed;inset:0;z-index:-1;background:#000'></div>"
    + BELOW
    + p("color:#fff"),
    "shown-by-scrolling": f"{BELOW}<p id=a style='opacity:0;transition:opacity 1s'>TEXT<script>"
    "addEventListener('scroll', () => { a.style.opacity = +(scrollY > 2000) })</script>",
}
HIDDEN_PAGES = {
    "has-its-script": "<script></script><p data-aos style=opacity:0>TEXT",
    "ready": "<script></script><div style=opacity:0>" + p("") * 60,
    "has-its-sheet": WHITE_TEXTS,
    "alone-with-no-sheet": "<link rel=stylesheet href=//blocked.test/a.css>" + p("color:#fff"),
    "dark-scheme": "<meta name=color-scheme content=dark>" + p("color:#121212"),
    "dark-body": "<body style=background:#000>TEXT",
    "right-to-left": "<html dir=rtl>" + p("position:absolute;right:-3000px"),
    "under-a-dialog": p("color:#fff") + DIALOG,
    "past-a-hidden-overflow": "<body style=overflow-x:hidden>" + p("position:absolute;left:110vw"),
}


def name_of(case):
    return "Q" + case.title().replace("-", "") + "Q"


def fill(case, html):
    name = name_of(case)
    sentence = f"{name} is the word to look for, in a sentence that is as long as an order"
    html = re.sub(r"(?<=\.)x\b|(?<=class=)x\b|(?<=keyframes )x|(?<=animation:)x", name, html)
    return html.replace("NAME", name).replace("TEXT", sentence)


def page_of(cases):
    """All on one page, with a script, since a page with none can reveal less."""
    sections = (
        f"<section style='min-height:120px'><p>A case</p>{fill(case, html)}</section>"
        for case, html in cases.items()
    )
    return "<!doctype html><meta charset=utf-8><script></script>" + "".join(sections)


def found(cases, result):
    return {case for case in cases if name_of(case) in str(result)}
