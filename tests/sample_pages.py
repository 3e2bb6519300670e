"""Pages whose facts a reader could change or lose, each with what it should give.

Plain data. Each is served as `text/html; charset=utf-8`.
"""

# ruff: noqa: RUF001

PIXEL = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"


def css(rules, body):
    return f"<!doctype html><style>{rules}</style>{body}"


def math(inside):
    return f"<math>{inside}</math>"


def items(texts):
    return "".join(f"<div>{text}</div>" for text in texts.split(","))


COLUMNS = (
    ".grid{display:grid;grid-template-columns:1fr 1fr 1fr} .flex{display:flex} .flex>*{flex:1}"
    ".float{clear:both} .float>*{float:left;width:30%;min-height:1px}"
)
SPOKEN = ".sr{position:absolute;width:1px;height:1px;overflow:hidden}"

TABLES = {
    "table-empty-cells": (
        "<table><tr><td><th>Mon<th>Tue<tr><th>Ann<td><td>3<tr><th>Bo<td>5<td> </table>end",
        "\tMon\tTue\nAnn\t\t3\nBo\t5\t\nend",
    ),
    "table-short-row": ("<table><tr><td>a<td>b<td>c<tr><td>d</table>", "a\tb\tc\nd\t\t"),
    "table-spans": (
        "<table><tr><th rowspan=2>Size<th colspan=2>Price<tr><th>Net<th>Gross"
        "<tr><td>S<td rowspan=2 colspan=2>free<tr><td>M</table>",
        "Size\tPrice\tPrice\nSize\tNet\tGross\nS\tfree\tfree\nM\tfree\tfree",
    ),
    "table-span-ends-with-its-group": (
        "<table><tbody><tr><td rowspan=0>a<td>1<tr><td>2<tbody><tr><td rowspan=9>b<td>3"
        "<tbody><tr><td>c<td>4</table>",
        "a\t1\na\t2\nb\t3\nc\t4",
    ),
    "table-span-in-the-last-column": (
        "<table><tr><td>a<td>b<td rowspan=2>c<tr><td>d</table>",
        "a\tb\tc\nd\t\tc",
    ),
    "table-title-row": (
        "<table><tr><th colspan=100>Fruit<tr><td>Fig<td>2</table>",
        "Fruit\t\nFig\t2",
    ),
    "table-hostile-spans": (
        "<table>" + "<tr><td colspan=1000 rowspan=65534>x" * 300 + "</table>end",
        "x\n" * 300 + "end",
    ),
    "table-blocks": (
        "<table><tr><th>Kit<th>Has<tr><td><h3>Basic</h3><td><ul><li>saw<li>file</ul>"
        "<tr><td>Pro<br><br>2<td><pre>a\tb\nc</pre></table>",
        "Kit\tHas\nBasic\tsaw file\nPro 2\ta b c",
    ),
    "table-hidden-cells": (
        "<table><tr><th>A<th hidden>B<th>C<th>D<tr hidden><td>0"
        "<tr><td>1<td hidden>2<td style='visibility:hidden'>3<td>4</table>",
        "A\tC\tD\n1\t\t4",
    ),
    "table-caption-and-foot": (
        "<table><tfoot><tr><td>Sum<td>3</tfoot><tr><td>a<td>3</tr><caption>Costs</caption></table>",
        "Costs\na\t3\nSum\t3",
    ),
    "table-nested": (
        "<table><tr><td>Box<td><table><tr><td>w<td>2<tr><td>h<td>3</table><td>$4"
        "<tr><td>Bag<td><td>$1</table>",
        "Box\tw, 2; h, 3\t$4\nBag\t\t$1",
    ),
    "table-aria": (
        "<div role=table><div role=rowgroup><div role=row><div role=columnheader>A</div>"
        "<div role=columnheader>B</div><div role=columnheader>C</div></div></div>"
        "<div role=row><div><span role=cell></span></div><div role=cell aria-colspan=2>x</div></div></div>",
        "A\tB\tC\n\tx\tx",
    ),
    "table-aria-grid-with-a-gap": (
        "<div role=grid style='display:grid'><p role=row style='display:contents'><b role=gridcell>a</b>"
        "<b role=gridcell>b</b><b role=gridcell>c</b><p role=row><b role=gridcell>d</b>"
        "<b role=gridcell aria-colindex=3>f</b></div>",
        "a\tb\tc\nd\t\tf",
    ),
    "table-css": (
        css(
            "main{display:table} p{display:table-row} b{display:table-cell}",
            "<main><p><b>a</b><b>b</b><p><b></b><b><span style='display:block'>2</span></b></main>",
        ),
        "a\tb\n\t2",
    ),
    "table-css-bare-cells": (
        css("b{display:table-cell}", "<div><b>a</b><b></b><b>c</b></div>"),
        "a\t\tc",
    ),
    "table-styled-as-blocks": (
        css("table,tr,td{display:block}", "<table><tr><td>a<td><td>c<tr><td>d<td>e<td>f</table>"),
        "a\t\tc\nd\te\tf",
    ),
    "table-for-layout": (
        "<table><tr><td colspan=2>Site<tr><td><a href=/>Home</a><br><a href=/>News</a>"
        "<td><h1>Story</h1><p>One.<p>Two.<table><tr><th>k<th>v<tr><td><td>1</table></table>",
        "Site\nHome\nNews\nStory\n\nOne.\n\nTwo.\nk\tv\n\t1",
    ),
    "table-as-a-wrapper": ("<table><tr><td><p>One.<p>Two.</table>", "One.\n\nTwo."),
    "table-of-ticks": (
        "<table><tr><th>SSO<td><i class='fa fa-xmark'></i><td><svg class=lucide-check></svg>"
        "<td><button><i class=fa-times></i></button><td><input type=checkbox disabled checked>"
        "<td><input type=checkbox disabled><td><input type=checkbox checked></table>",
        "SSO\t[✗]\t[✓]\t[✗]\t[✓]\t[☐]\t[✓]",
    ),
    "table-of-code": (
        css(
            "td{white-space:pre;font-family:monospace}",
            "<table><tr><td>1<td>if x:<tr><td>2<td>    <b>go</b>()</table>",
        ),
        "1\tif x:\n2\t    go()",
    ),
    "table-by-grid": (
        css(COLUMNS, f"<div class=grid>{items('A,B,C,x,,1,,2,3')}</div>"),
        "A\tB\tC\nx\t\t1\n\t2\t3",
    ),
    **{
        f"table-by-{way}-rows": (
            css(
                COLUMNS,
                f"<h2>Stock</h2><div class={way}>{items('A,B,C')}</div><div>"
                f"<div class={way}>{items('<p>Rope<p>10 m,,7')}</div><div class={way}>{items('Tar,4,')}</div></div>",
            ),
            "Stock\nA\tB\tC\nRope 10 m\t\t7\nTar\t4\t",
        )
        for way in ("grid", "flex", "float")
    },
    "cards-are-no-table": (
        css(COLUMNS, f"<div class=grid>{items(','.join(['<div>a</div><div>1</div>'] * 4))}</div>"),
        "\n".join("a1" * 4),
    ),
    "list-in-columns-is-no-table": (
        css(COLUMNS, "<ul class=grid><li>a<li>b<li>c<li>d</ul>"),
        "a\nb\nc\nd",
    ),
    "table-of-pictures": (
        f'<table><tr><th>Wi-Fi<td><img alt=Yes src="{PIXEL}"><td><img alt="" src="{PIXEL}">'
        "<td><i class=icon title=No></i></table>",
        "Wi-Fi\t[Yes]\t[icon 1]\t[No]",
    ),
}

SHIFTED = {
    "raised": ("3 m<sup>2</sup>, 10<sup>-9</sup>, 2<sup>n+1</sup>", "3 m^2, 10^-9, 2^(n+1)"),
    "lowered": ("H<sub>2</sub>O, a<sub>i,j</sub>, log<sub>2</sub>8", "H_2O, a_(i,j), log_2 8"),
    "raised-twice": ("2<sup>2<sup>3</sup></sup> e<sup>i</sup>x", "2^(2^3) e^i x"),
    "raised-with-spaces": ("10<sup> 6 </sup>m, 2<sup>a + b </sup>c", "10^6 m, 2^(a + b) c"),
    "footnotes": (
        "In 1066<sup><a href=#n>3</a></sup>, 40<sup>[4]</sup> or 7<sup>1,2</sup>.<p><sup>3</sup>See",
        "In 1066^3, 40[4] or 7^(1,2).\n\n^3 See",
    ),
    "raised-and-plain": ("the 2<sup>nd</sup> Acme<sup>®</sup> <sup>$</sup>5", "the 2nd Acme® $5"),
    "raised-by-css": (
        "<p>1<b style='vertical-align:super'>2</b> 3<b style='vertical-align:sub'>4</b> "
        "5<b style='position:relative;top:-.5em'>6</b> 7<b style='position:relative;bottom:-.3em'>8</b> "
        "9<b style='vertical-align:top;font-size:60%'>10</b> 11<b style='vertical-align:6px'>12</b>",
        "1^2 3_4 5^6 7_8 9^10 11^12",
    ),
    "raised-by-layout": (
        "<p>$7<b style='display:inline-block;transform:translateY(-8px)'>25</b> "
        "<span style='display:inline-flex;font-size:30px'>$8<b style='font-size:12px'>50</b></span> "
        "<p style='display:flex'>$9<sup>75</sup>",
        "$7^25 $8^50\n\n$9^75",
    ),
    "raised-by-font": ("10<b style='font-variant-position:super'><i>3</i></b>", "10^3"),
    "price-in-flex": (
        "<p style='display:flex'><i>$</i><b style='font-size:3em'>19</b><i>99</i>"
        "<p style='display:flex'><i>-</i><b>40</b><i>%</i>",
        "$19^99\n\n-40%",
    ),
    "price-said-twice": (
        css(
            SPOKEN,
            "<span><span class=sr>$19.99</span><span aria-hidden=true>$19<sup>99</sup></span></span> "
            "<s><span class=sr>$29.99</span><span aria-hidden=true>$29.99</span></s>",
        ),
        "$19.99 ~~$29.99~~",
    ),
    "said-differently": (
        css(SPOKEN, "<span aria-hidden=true>-5</span><span class=sr>5</span>0"),
        "-5 5 0",
    ),
    "fractions": (
        css(
            SPOKEN + "b{display:block}",
            "1<sup>1</sup>&frasl;<sub>2</sub> or 3<span style='display:inline-block'>"
            "<b>1</b><span class=sr>/</span><b>4</b></span> cups",
        ),
        "1 1⁄2 or 3 1/4 cups",
    ),
    "struck-by-a-drawn-line": (
        css(
            "b,i{position:relative} b::after,i::after{content:'';position:absolute;left:0;right:0;"
            "top:50%;border-top:1px solid} i::after{top:100%}",
            "<b>$80</b> <i>$60</i> <b>or</b>",
        ),
        "~~$80~~ $60 or",
    ),
    "small-cents": ("$12<small style='font-size:60%'>95</small>", "$12 95"),
    "nudged": (
        "a <b style='position:relative;top:1px'>b</b> <b style='display:inline-block;vertical-align:top'>c</b>",
        "a b c",
    ),
    "struck": (
        "<del>9</del><ins>8</ins> <strike>a <b>b</b> </strike>c <u style='text-decoration:underline line-through'>d</u>",
        "~~9~~8 ~~a b~~ c ~~d~~",
    ),
    "struck-blocks": ("<del><p>a<p>b</p></del>c", "~~a~~\n\n~~b~~\n\nc"),
    "struck-row": (
        "<table><tr style='text-decoration:line-through'><td>a<td>$1<sup>50</sup><tr><td>b<td>2</table>",
        "~~a~~\t~~$1^50~~\nb\t2",
    ),
    "struck-but-for-a-part": (
        "<s>$9 <b style='display:inline-block'>$7</b></s> <del><b style='display:inline-block'>$5</b></del>",
        "~~$9~~ $7 ~~$5~~",
    ),
    "not-struck": ("<s style='text-decoration:none'>a</s>", "a"),
}

ONE, TWO, X, Y = "<mn>1</mn>", "<mn>2</mn>", "<mi>x</mi>", "<mi>y</mi>"
SUM, HALF = f"<mrow>{X}<mo>+</mo>{ONE}</mrow>", f"<mfrac>{ONE}{TWO}</mfrac>"
SQUARE = math(f"<semantics><msup>{X}{TWO}</msup><annotation>x^{{2}}</annotation></semantics>")
MATH = {
    "math-fraction": (
        f"So {math(f'<mfrac>{SUM}<mrow>{TWO}{Y}</mrow></mfrac>')}.",
        "So (x+1)/(2y).",
    ),
    "math-mixed-number": (math(f"<mn>3</mn>{HALF}"), "3 1/2"),
    "math-fraction-as-factor": (
        math(f"{HALF}{X}<mo>=</mo><mfrac>{HALF}{Y}</mfrac>"),
        "(1/2) x = (1/2)/y",
    ),
    "math-scripts": (
        math(f"<msup>{TWO}{SUM}</msup><mo>−</mo><msubsup>{X}{ONE}{TWO}</msubsup>{Y}"),
        "2^(x+1)−x_1^2 y",
    ),
    "math-power-of-a-sum": (
        math(
            f"<msup><mrow><mo>(</mo>{SUM}<mo>)</mo></mrow>{TWO}</msup><mo>≠</mo><msup>{SUM}{TWO}</msup>"
        ),
        "(x+1)^2 ≠ (x+1)^2",
    ),
    "math-roots": (
        math(f"{TWO}<msqrt>{SUM}</msqrt><mo>+</mo><mroot><mn>27</mn><mn>3</mn></mroot>"),
        "2 sqrt(x+1)+27^(1/3)",
    ),
    "math-limits": (
        math(f"<munderover><mo>∑</mo>{X}<mn>10</mn></munderover><mi>sin</mi><mo>&af;</mo>{X}"),
        "∑_x^10 sin x",
    ),
    "math-matrix": (
        math(
            f"<mtable><mtr><mtd>{ONE}</mtd><mtd>{TWO}</mtd></mtr><mtr><mtd>{X}</mtd><mtd>{Y}</mtd></mtr></mtable>"
        ),
        "[1, 2; x, y]",
    ),
    "math-unseen-operator": (math(f"{TWO}<mo>&it;</mo>{ONE}<mphantom>{X}</mphantom>"), "2*1"),
    "math-on-its-own-line": (f"a<math display=block>{HALF}</math>b", "a\n1/2\nb"),
    "math-drawn-twice": (
        f"Area <span><span style='position:absolute;clip:rect(0 0 0 0)'>{SQUARE}</span>"
        "<span aria-hidden=true>x<span>2</span></span></span> here",
        "Area x^2 here",
    ),
    "math-drawn-as-a-picture": (
        f'Area <span><span hidden>{SQUARE}</span><img aria-hidden=true alt=tex src="{PIXEL}"></span>',
        "Area x^2",
    ),
}

DRAWN = {
    "image-alt": (
        f'Vegan:<img alt=" Not  at all" src="{PIXEL}">5<img alt="" src="{PIXEL}"><img src="{PIXEL}">'
        f'<img role=presentation alt=x src="{PIXEL}"><img hidden alt=y>',
        "Vegan: [Not at all] 5",
    ),
    "image-by-role": (
        "<span role=img aria-label='4 of 5'></span> <svg width=9 height=9 aria-label=Yes></svg> "
        "<svg width=9 height=9><title>No</title></svg> <svg aria-hidden=true><title>x</title></svg>",
        "[4 of 5] [Yes] [No]",
    ),
    "list-start-and-value": (
        "<ol start=0><li>a<li hidden>x<li value=7>b<li></li><li><p>c</ol>",
        "0. a\n7. b\n9. c",
    ),
    "list-reversed": (
        "<ol reversed><li>a<li>b</ol><ol reversed start=10><li>c<li>d</ol>",
        "2. a\n1. b\n10. c\n9. d",
    ),
    "list-letters": (
        "<ol type=A start=26><li>a<li>b</ol><ol style='list-style:lower-roman' start=49><li>c</ol>",
        "Z. a\nAA. b\nxlix. c",
    ),
    "list-nested": (
        "<ol><li>a<ol type=a><li>b<ul><li>c</ul><li>d</ol><li>e</ol>",
        "1. a\n  a. b\nc\n  b. d\n2. e",
    ),
    "list-without-numbers": (
        "<ol style='list-style:none'><li>a</ol><ol><li style='display:inline'>b</ol>",
        "a\nb",
    ),
    "list-marker-by-css": (
        css("li::marker{content:'Step ' counter(list-item) ': '}", "<ol start=3><li>a<li>b</ol>"),
        "Step 3: a\nStep 4: b",
    ),
    "counters-nested": (
        css(
            "ol{counter-reset:n;list-style:none} li::before{counter-increment:n;content:counters(n,'.') ' '}",
            "<ol><li>a<ol><li>b<li>c</ol><li>d</ol><ol><li>e</ol>",
        ),
        "1 a\n1.1 b\n1.2 c\n2 d\n1 e",
    ),
    "counters-of-headings": (
        css(
            "body{counter-reset:a 4} h2{counter-increment:a;counter-reset:b} h3{counter-increment:b}"
            "h2::before{content:counter(a,upper-roman) '. '} h3::before{content:counter(a) '-' counter(b) ' '}",
            "<h2>A</h2><h3>B</h3><h3 hidden>x</h3><h3>C</h3><h2>D</h2><h3>E</h3>",
        ),
        "V. A\n5-1 B\n5-2 C\nVI. D\n6-1 E",
    ),
    "css-text": (
        css(
            "@media screen{b:before{content:'\\20ac'}} i::after{content:' ' attr(data-unit) ' \"net\"'}",
            "<b>5</b> <i data-unit=kg>3</i> <q>so <q>true</q></q>",
        ),
        '€5 3 kg "net" “so ‘true’”',
    ),
    "css-text-nested-rule": (css("p{&::after{content:'%'}}", "<p>5"), "5%"),
    "css-text-in-a-shadow-root": (
        "<p><template shadowrootmode=open><style>b::before{content:'-'}</style><b>5</b></template>",
        "-5",
    ),
    "css-text-that-is-a-digit": (css("b::after{content:'0'}", "<b>5</b>"), "50"),
    "css-badge": (css("b::after{content:'New';margin-left:6px}", "<b>Lamp</b>"), "Lamp New"),
    "css-noise": (
        css(
            "i::before{content:'\\f101'} b::before{content:'k';font-family:shop-icons}"
            "u::after{content:'tip';opacity:0} p::after{content:'.';visibility:hidden}"
            "p::before{content:url(\"data:,a)b\")} em::before{content:'★' / ''}",
            "<p><i></i><b></b><u>a</u><em></em>",
        ),
        "a",
    ),
    "ruby": (
        "<ruby>東<rp>(<rt>とう<rp>)</rp>京<rt>きょう</ruby>へ <ruby>北<rt>běi</rt>京<rt>jīng</ruby>",
        "東京(とうきょう)へ 北京(běi jīng)",
    ),
}

LAID_OUT = {
    "code-flex-lines": (
        css(
            "code>span{display:flex}",
            "<pre><code><span><b>def</b><i> f</i>():\n</span><span><i>\n</i></span>"
            "<span><i>  pass</i></span></code></pre>",
        ),
        "def f():\n\n  pass",
    ),
    "code-grid-with-an-empty-line": (
        "<pre><code style='display:grid'><span>a</span>\n<span></span>\n<span>  b</span>\n</code></pre>",
        "a\n\n  b",
    ),
    "code-grid-with-numbers": (
        "<pre style='display:grid;grid-template-columns:3em 1fr'><i>1</i><b>2 + x</b><i>2</i><b>y</b></pre>",
        "1 2 + x\n2 y",
    ),
    "code-with-drawn-numbers": (
        css(
            "pre{counter-reset:n} b::before{counter-increment:n;content:counter(n);display:inline-block;width:2em}",
            "<pre><b>10 + x</b>\n<b>  y</b></pre>",
        ),
        "1 10 + x\n2   y",
    ),
    "floated-letters": (css("b{float:left}", "<p><b>S</b><b>M</b><b>L</b>"), "S\nM\nL"),
    "code-flex-column": (
        "<pre style='display:flex;flex-direction:column'><span>a</span>\n<span>b</span></pre>",
        "a\nb",
    ),
    "code-without-pre": (
        css(
            "div{display:flex;white-space:pre}",
            "<div><b>x</b><b> = </b><b>1</b></div><div><b>y</b></div>",
        ),
        "x = 1\ny",
    ),
    "apart-by-margin": (css("a{margin-right:8px}", "<a>12</a><a>34</a><a>.5</a>"), "12 34 .5"),
    "apart-by-padding": (css("a{padding:0 6px}", "(<a>new</a><a>sale</a>)"), "(new sale)"),
    "apart-by-width": (css("a{display:inline-block;width:5em}", "<a>6</a><a>7</a>"), "6 7"),
    "apart-by-a-hair": (css("a{display:inline-block;margin:1px}", "<a>8</a><a>10</a>"), "8 10"),
    "apart-by-a-spacer": ("a<i style='display:inline-block;width:1em'></i>b", "a b"),
    "apart-in-inline-flex": (
        "Size <span style='display:inline-flex;gap:9px'><b>4</b><b>6</b></span> only",
        "Size 4 6 only",
    ),
    "apart-in-flex": ("<p style='display:flex'><b>4</b><b>6</b>", "4\n6"),
    "apart-buttons": ("<button>1</button><button>2</button>", "1 2"),
    "one-styled-word": (
        "un<b>believ</b>able 1<b>0</b>0 <mark style='padding:0 4px'>sea</mark>rch",
        "unbelievable 100 search",
    ),
    "one-word-in-boxes": (
        css(
            "b{display:inline-block}",
            "<b>H</b><b>ey</b><p style='display:flex'><i>y</i><i>o</i><i>u</i>",
        ),
        "Hey\n\nyou",
    ),
    "drop-cap": (
        "<p><span style='float:left;font-size:3em;margin:4px'>O</span>nce upon",
        "Once upon",
    ),
}

FOLDED = {
    "details": (
        "<details><summary>Q</summary>A<details><summary>R</summary>B</details></details>",
        "Q\nA\nR\nB",
    ),
    "until-found": ("a<div hidden=until-found>b</div><div hidden>c</div>", "a\nb"),
    "accordion": (
        "<h3><button aria-expanded=false aria-controls=a>Q</button></h3><div id=a hidden>A<p hidden>x</div>"
        "<h3><button aria-expanded=false>R</button></h3><div style='visibility:hidden'><b>B</b></div>",
        "Q\nA\nR\nB",
    ),
    "tabs": (
        "<div role=tablist><b role=tab aria-selected=true>One</b> <b role=tab>Two</b></div>"
        "<div role=tabpanel>a</div><div role=tabpanel hidden>b</div>",
        "One Two\na\nb",
    ),
    "bootstrap-without-aria": (
        "<a data-toggle=collapse href=#a>Q</a><div id=a hidden>A</div>"
        "<div class=tab-pane>b</div><div class=tab-pane hidden>c</div>",
        "Q\nA\nb\nc",
    ),
    "accordion-by-name": (
        "<button class=accordion>Q</button><div hidden>A</div><div class=faq><h3>R</h3><div hidden>B</div>"
        "<h3>Did it help?</h3><div class=thanks hidden>x</div></div><button>Pay</button><div hidden>y</div>",
        "Q\nA\nR\nB\nDid it help?\nPay",
    ),
    "read-more": (
        "<p>It is<span hidden> 42.</span></p><button>Read more</button>",
        "It is 42.\n\nRead more",
    ),
    "collapsed-menus": (
        "<nav><button aria-expanded=false aria-controls=a>Menu</button><p id=a hidden>x</nav>"
        "<button aria-expanded=false aria-controls=b>More</button><p id=b hidden><a href=/>x</a><a href=/>y</a>",
        "Menu\nMore",
    ),
}

CLOBBER = "childNodes firstChild nodeType localName getAttribute shadowRoot children parentElement"
AWKWARD = {
    "clobbered": (
        "<form class=x>a"
        + "".join(f"<input type=hidden name={name}>" for name in CLOBBER.split())
        + "</form><img name=documentElement><img name=contentType><img name=styleSheets><p id=Node>b",
        "a\n\nb",
    ),
    "deep-tables": ("<table><tr><td>" * 120 + "deep", "deep"),
}

TEXT = TABLES | SHIFTED | MATH | DRAWN | LAID_OUT | FOLDED | AWKWARD

MARKDOWN = {
    "table-by-grid": (
        css(
            COLUMNS,
            f"<div class=grid><b>A</b><b>B</b><b>C</b>{items('x,,1')}</div><hr><div class=grid>{items('a,b,c,d')}</div>",
        ),
        "| A | B | C |\n| --- | --- | --- |\n| x |  | 1 |\n\n"
        "|  |  |  |\n| --- | --- | --- |\n| a | b | c |\n| d |  |  |",
    ),
    "headings": (
        "<h1>A<br>b</h1>text<div role=heading aria-level=3>C# #</div><h2></h2>end",
        "# A b\n\ntext\n\n### C# \\#\n\nend",
    ),
    "lists": (
        "<ul><li>a<ol><li>b<li><p>c<p>d</ol><li>e<ol start=5><li>f</ol></ul>end",
        "- a\n  1. b\n  2. c\n\n     d\n- e\n\n  5. f\n\nend",
    ),
    "lists-that-markdown-cannot-number": (
        "<ol reversed><li>a<li>b</ol><ol type=i><li>c</ol>",
        "- 2\\. a\n- 1\\. b\n\n- i. c",
    ),
    "table": (
        "<table><caption>T</caption><tr><th>a|b<th>c<tr><td><td><p>1<p><code>x|y</code></table>end",
        "T\n\n| a\\|b | c |\n| --- | --- |\n|  | 1 x\\|y |\n\nend",
    ),
    "table-named-on-the-left": (
        "<table><tr><th>Mass<td>2<tr><th>Size<td>3</table>",
        "|  |  |\n| --- | --- |\n| Mass | 2 |\n| Size | 3 |",
    ),
    "code": (
        "<p>Call <code>f(*a)</code>:<pre><code class=language-py>if a:\n    b &lt; 1\n</code></pre>",
        "Call `f(*a)`:\n\n```py\nif a:\n    b < 1\n```",
    ),
    "code-in-an-item": (
        "<ol><li>Run<pre>a\n b</pre><li>c</ol>",
        "1. Run\n\n   ```\n   a\n    b\n   ```\n2. c",
    ),
    "code-in-a-lettered-item": (
        "<ol type=a><li><pre>&lt;b></pre></ol>",
        "- a. \n\n  ```\n  <b>\n  ```",
    ),
    "code-that-holds-a-fence": (
        "<pre>```\n# a</pre><code>`b`</code>",
        "````\n```\n# a\n````\n\n\\`b\\`",
    ),
    "quotes": (
        "<blockquote><p>a<br>b<blockquote>c</blockquote></blockquote>d",
        "> a  \n> b\n>\n> > c\n\nd",
    ),
    "links": (
        "Go!<a href='https://x.test/a_(b)'>to [it]</a> <a href=javascript:1>no</a> "
        "<a href=https://x.test/><h2>Card</h2>more</a>",
        "Go\\![to \\[it\\]](https://x.test/a_\\(b\\)) no\n\n## [Card](https://x.test/)\n\nmore",
    ),
    "facts": (
        f'10<sup>6</sup> H<sub>2</sub>O <s>$8</s> <img alt=No src="{PIXEL}"><b>(x)</b>',
        "10^6 H_2O ~~$8~~ [No] (x)",
    ),
    "text-stays-text": (
        "<p># a<p>![b](c) &lt;img src=x> &amp;lt; *d* _e_ f_g<p>1<b>.</b> h<p>- i<br>===<p>> j ~~k~~",
        "\\# a\n\n!\\[b\\](c) \\<img src=x> \\&lt; \\*d\\* \\_e\\_ f_g\n\n1\\. h\n\n\\- i  \n\\===\n\n"
        "\\> j \\~\\~k\\~\\~",
    ),
    "kept-spaces-make-no-code": ("<p style='white-space:pre-wrap'>    a\n\n    # b", "a\n\n\\# b"),
}


def prose(topic, count=4):
    return "".join(
        f"<p>Point {n} about {topic} takes a while to make, with a clause here, another there, and "
        "enough words that nobody could take it for a label or for a link.</p>"
        for n in range(count)
    )


def links(word, count=8):
    return "".join(f"<li><a href=/{n}>{word} {n}</a>" for n in range(count))


def site(content, head=""):
    return (
        f"<!doctype html><title>Site</title>{head}<header><ul>{links('Aisle')}</ul></header>"
        f"<div class=cookie-banner>We use cookies.</div>{content}<footer>All rights reserved.</footer>"
    )


def bare(content):
    """A site with no landmarks, and no names that give its parts away."""
    return f"<title>Site</title><div><ul>{links('Aisle')}</ul></div><div>{content}</div>"


def post(author, words):
    return f"<div class=post><header><a href=/u>{author}</a></header><div class=comment>{words}</div></div>"


ARTICLE = "<meta property=og:type content=article>"
TRUSTED_TYPES = (
    "<meta http-equiv=Content-Security-Policy content=\"require-trusted-types-for 'script'\">"
)
FURNITURE = ["Aisle", "cookies", "rights reserved"]
STORY = (
    f"<article><h1>Tides</h1><div class=byline>By Kim</div><div>{prose('tides')}<h2>Heights</h2>"
    "<div class=widget><table><tr><th>Port<th>m<tr><td><a href=/p>Oban</a><td>10<sup>1</sup></table></div>"
    "<div class=scroll><pre>tide --port\n  oban</pre></div><p>Related: <a href=/r>Ten other stories about the sea</a>"
    f"{prose('moons')}<aside><p>Never swim on the ebb.</aside></div></article>"
    f"<div id=comments>{prose('a grudge', 12)}</div>"
)
STORY_FACTS = [
    "Point 0 about tides",
    "Heights",
    "Oban\t10^1",
    "tide --port\n  oban",
    "3 about moons",
    "ebb",
]
MANUAL = (
    f"<h1>Pump</h1><section><h2>Use</h2>{prose('use', 12)}</section>"
    "<section id=comments><h2>Limits</h2><dl><dt id=pump.comment>flow<dd>9 l/s</dl></section>"
    "<section><h2>See also</h2><ul><li><a href=/v>Valves</a></ul><pre>pump -v</pre></section>"
)
MANUAL_FACTS = ["Pump", "11 about use", "Limits", "flow\n9 l/s", "Valves", "pump -v"]
THREAD = (
    "<h1>Leak</h1>"
    + post("ann", prose("a leak", 12))
    + post("bo", "Use tape.")
    + post("cy", "Fixed!")
)
THREAD_FACTS = ["ann", "11 about a leak", "bo", "Use tape.", "cy", "Fixed!"]
PRODUCT = (
    "<div><h1>Stove</h1><form><s>$90</s> $75<sup>50</sup> <button>Buy</button></form></div>"
    f"<div class=about>{prose('the stove', 9)}</div><table><tr><th>Mass<td>2 kg<tr><th>Fuel<td>gas</table>"
)
PRODUCT_FACTS = ["Stove", "~~$90~~ $75^50", "8 about the stove", "Mass\t2 kg"]

# name: (page, whether it has main content, what the text must hold, what it must not)
MAIN = {
    "article": (site(STORY, ARTICLE), True, STORY_FACTS, [*FURNITURE, "grudge", "other stories"]),
    "article-with-amounts-and-a-warning": (
        site(
            f"<article><h1>Soup</h1>{prose('soup', 9)}<ul><li>2 <a href=/l>leeks</a><li>1 <a href=/o>onion</a></ul>"
            f"<aside class=admonition>Never boil</aside>{prose('bowls')}</article>",
            ARTICLE,
        ),
        True,
        ["2 leeks\n1 onion", "Never boil"],
        FURNITURE,
    ),
    "manual-by-its-generator": (
        site(
            f"<main><h1>Pump</h1>{prose('use', 9)}<div class=meta>Since 2.1</div></main>",
            ARTICLE + "<meta name=generator content=mkdocs-1.6>",
        ),
        True,
        ["Since 2.1"],
        FURNITURE,
    ),
    "manual-about-furniture": (
        site(
            "<main>"
            + "".join(
                f"<div id={topic}><h2>{topic}</h2>Set {topic} first.</div>"
                for topic in ("consent", "ads", "limits")
            )
        ),
        True,
        ["Set consent", "Set ads"],
        ["Aisle"],
    ),
    "question-above-the-landmark": (
        site(f"<h1>Why rust?</h1><div role=main>{prose('why')}</div>"),
        True,
        ["Why rust?"],
        FURNITURE,
    ),
    "product-sold-by-a-link": (
        site(
            f"<main><h1>Stove</h1><div>75 €</div><a href=/c>Add to cart</a><div>{prose('it', 9)}</div></main>",
            ARTICLE,
        ),
        True,
        ["75 €"],
        FURNITURE,
    ),
    "article-undeclared": (site(STORY), True, STORY_FACTS, [*FURNITURE, "grudge"]),
    "article-in-pieces": (
        site(
            "".join(f"<div class=row><div><div>{prose(n, 5)}</div></div></div><hr>" for n in "ABC"),
            ARTICLE,
        ),
        True,
        ["0 about A", "4 about B", "4 about C"],
        FURNITURE,
    ),
    "article-in-a-table": (
        f"<table><tr><td><ul>{links('Aisle')}</ul><td><h1>Old</h1>{prose('age', 9)}</table>",
        True,
        ["0 about age", "link.\n\nPoint 8"],
        ["Aisle"],
    ),
    "article-in-a-shadow-root": (
        site(
            f"<x-story><template shadowrootmode=open>{prose('shade', 9)}</template></x-story>",
            ARTICLE,
        ),
        True,
        ["8 about shade"],
        FURNITURE,
    ),
    "short-with-trusted-types": (
        site(
            f"<form>{prose('types', 1)}<button id=children></button></form>",
            ARTICLE + TRUSTED_TYPES,
        ),
        True,
        ["about types"],
        FURNITURE,
    ),
    "short-landmark": (
        site("<main><h1>Hours</h1>Open at 9.</main>"),
        True,
        ["Hours\nOpen at 9."],
        FURNITURE,
    ),
    "manual": (
        site(f"<main><nav>{links('Chapter')}</nav>{MANUAL}</main>"),
        True,
        MANUAL_FACTS,
        ["Chapter"],
    ),
    "manual-bare": (bare(MANUAL), True, MANUAL_FACTS, ["Aisle"]),
    "manual-called-an-article": (
        site(f"<main>{MANUAL}</main>", ARTICLE),
        True,
        MANUAL_FACTS,
        FURNITURE,
    ),
    "thread": (site(f"<main>{THREAD}</main>"), True, THREAD_FACTS, FURNITURE),
    "thread-bare": (bare(THREAD), True, THREAD_FACTS, ["Aisle"]),
    "thread-called-an-article": (site(THREAD, ARTICLE), True, THREAD_FACTS, FURNITURE),
    "thread-of-comments": (
        site(f"<div class=first>{prose('a leak', 12)}</div>" + "<p class=comment>Use tape." * 3),
        True,
        ["11 about a leak", "Use tape."],
        FURNITURE,
    ),
    "short-beside-a-long-footer": (
        f"<main>Open at 9.</main><footer>{prose('the law', 20)}</footer>",
        True,
        ["Open at 9."],
        ["the law"],
    ),
    "question-and-answers": (
        site(
            f"<h1>Why?</h1><div class=q>{prose('why', 12)}</div><div class=answers><p>Rust.<p>Or frost.</div>"
        ),
        True,
        ["0 about why", "Rust.", "Or frost."],
        FURNITURE,
    ),
    "product": (
        site(f"<main>{PRODUCT}<ul class=related>{links('Kettle')}</ul></main>"),
        True,
        PRODUCT_FACTS,
        [*FURNITURE, "Kettle"],
    ),
    "product-bare": (bare(PRODUCT), True, PRODUCT_FACTS, ["Aisle"]),
    "product-called-an-article": (site(PRODUCT, ARTICLE), True, PRODUCT_FACTS, FURNITURE),
    "product-priced-at-the-side": (
        site(f"<main><h1>Stove</h1>{prose('it', 9)}</main><aside>€75 <button>Buy</button></aside>"),
        True,
        ["8 about it", "€75"],
        FURNITURE,
    ),
    "only-links": (f"<h1>Index</h1><ul>{links('Page', 40)}</ul>", False, ["Index", "Page 39"], []),
    "only-a-form": ("<form>Name <input> <button>Go</button></form>", False, ["Name"], []),
    "empty": ("", False, [], []),
}


def rows(count, style="height:20px"):
    return "".join(f"<div style='{style.format(top=20 * n)}'>Row {n}</div>" for n in range(count))


def scroller(inside):
    return f"<div style='height:100px;overflow:auto'>{inside}</div>"


GRID = "<div role=grid aria-rowcount={}><div role=row><b role=gridcell>a</b></div></div>"
SET = "<ul><li aria-setsize={0}>a<li aria-setsize={0}>b</ul>"
PLACED = rows(8, "position:absolute;top:{top}px")

UNREAD = {
    "row-count": (GRID.format(90), ["virtual"]),
    "row-count-unknown": (GRID.format(-1), ["virtual"]),
    "row-count-met": (GRID.format(1), []),
    "set-size": (SET.format(50), ["virtual"]),
    "set-size-met": (SET.format(2), []),
    "placed-rows": (
        scroller(f"<div style='height:9000px;position:relative'>{PLACED}</div>"),
        ["virtual"],
    ),
    "spacer": (scroller(rows(8) + "<div style='height:9000px'></div>"), ["virtual"]),
    "spacer-row": (
        scroller("<table>" + "<tr><td>a<td>b" * 8 + "<tr style='height:5000px'><td></table>"),
        ["virtual"],
    ),
    "padding": (scroller(f"<div style='padding-bottom:3000px'>{rows(8)}</div>"), ["virtual"]),
    "window-scrolls": (
        f"<div style='height:40000px;position:relative'>{PLACED}</div>",
        ["virtual"],
    ),
    "whole-list-that-scrolls": (scroller(rows(200)), []),
    "tall-column": (
        f"<div style='display:flex'><div>{rows(5)}</div><div>{rows(300)}</div></div>",
        [],
    ),
    "gap-in-a-page": (f"{rows(5)}<div style='height:9000px'></div>end", []),
    "panel-missing": ("<button aria-expanded=false aria-controls=a>Fees</button>", ["folded"]),
    "panel-empty": (
        "<button aria-expanded=false aria-controls=a>Fees</button><p id=a hidden>",
        ["folded"],
    ),
    "panel-missing-under-a-heading": (
        "<h3><button aria-expanded=false>Fees</button></h3><h3><button aria-expanded=false>Dates</button></h3>",
        ["folded"],
    ),
    "tab-missing": (
        "<b role=tab aria-selected=true>A</b><b role=tab>B</b><div role=tabpanel>a</div>",
        ["folded"],
    ),
    "panel-read": (FOLDED["accordion"][0], []),
    "tabs-read": (FOLDED["tabs"][0], []),
    "details-read": (FOLDED["details"][0], []),
    "cart-empty": (
        "<button aria-expanded=false aria-controls=a>Cart (0)</button><p id=a hidden>",
        [],
    ),
    "menu-missing": (
        "<nav><button aria-expanded=false aria-controls=a>Shop</button></nav>"
        "<button aria-expanded=false aria-haspopup=true aria-controls=b>Sort</button>",
        [],
    ),
}
