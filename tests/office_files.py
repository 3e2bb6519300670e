"""Office files, archives and PDFs, written out in their own markup."""

import io
import tarfile
import zipfile

ROOT = "http://schemas.openxmlformats.org"
RELATION = f"{ROOT}/officeDocument/2006/relationships"
W = f'xmlns:w="{ROOT}/wordprocessingml/2006/main" xmlns:r="{RELATION}"'
S = f'xmlns="{ROOT}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
P = f'xmlns:p="{ROOT}/presentationml/2006/main" xmlns:a="{ROOT}/drawingml/2006/main" xmlns:r="{RELATION}"'


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members, packing):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{packing}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def relations(*pairs):
    """Each is a kind and a target. Their ids are r1, r2 and so on."""
    found = "".join(
        f'<Relationship Id="r{n}" Type="{RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for n, (kind, target) in enumerate(pairs, 1)
    )
    return f'<Relationships xmlns="{ROOT}/package/2006/relationships">{found}</Relationships>'


def package(main, kind, parts, types=""):
    own = f'<Override PartName="/{main}" ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/>'
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{ROOT}/package/2006/content-types">{own}{types}</Types>',
            "_rels/.rels": relations(("officeDocument", main)),
            **parts,
        }
    )


def run(text, formats=""):
    return f'<w:r><w:rPr>{formats}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, styles="", links=(), **more):
    parts = {
        "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {W}>{styles}</w:styles>",
        "word/_rels/document.xml.rels": relations(*(("hyperlink", url) for url in links)),
        **{f"word/{tag}.xml": f"<w:{tag} {W}>{xml}</w:{tag}>" for tag, xml in more.items()},
    }
    return package("word/document.xml", "wordprocessingml.document", parts)


def cell(value, style=0, at=""):
    start = f'<c s="{style}"' + (f' r="{at}"' if at else "")
    if isinstance(value, str):
        return f'{start} t="inlineStr"><is><t>{value}</t></is></c>'
    return f"{start}><v>{value}</v></c>"


def xlsx(sheets, formats=(), settings="", links=()):
    """`sheets` maps a sheet's attributes to its XML. Styles 1 to 3 are white, white on blue and tiny, and the formats follow."""
    white = '<font><color rgb="FFFFFFFF"/></font>'
    blue = '<fill><patternFill patternType="solid"><fgColor rgb="FF000080"/></patternFill></fill>'
    codes = "".join(
        f'<numFmt numFmtId="{n}" formatCode="{c}"/>' for n, c in enumerate(formats, 200)
    )
    used = "".join(
        f'<xf numFmtId="{200 + n if isinstance(c, str) else c}"/>' for n, c in enumerate(formats)
    )
    listed = "".join(
        f'<sheet {about} sheetId="{n}" r:id="r{n}"/>' for n, about in enumerate(sheets, 1)
    )
    parts = {
        "xl/workbook.xml": f"<workbook {S}>{settings}<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relations(
            *(("worksheet", f"s{n}.xml") for n in range(len(sheets)))
        ),
        "xl/_rels/s0.xml.rels": relations(*(("hyperlink", url) for url in links)),
        "xl/styles.xml": f'<styleSheet {S}><numFmts>{codes}</numFmts><fonts><font/>{white}<font><sz val="1"/></font></fonts>'
        f"<fills><fill><patternFill/></fill>{blue}</fills><borders><border/></borders>"
        f'<cellXfs><xf/><xf fontId="1"/><xf fontId="1" fillId="1"/><xf fontId="2"/>{used}</cellXfs></styleSheet>',
        **{
            f"xl/s{n}.xml": f"<worksheet {S}>{xml}</worksheet>"
            for n, xml in enumerate(sheets.values())
        },
    }
    return package("xl/workbook.xml", "spreadsheetml.sheet", parts)


def shape(text, about="", formats="<a:rPr/>", x=0):
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr id="2" name="a" {about}/></p:nvSpPr>'
        f'<p:spPr><a:xfrm><a:off x="{x}" y="0"/><a:ext cx="100" cy="100"/></a:xfrm></p:spPr>'
        f"<p:txBody><a:p><a:r>{formats}<a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def slide(shapes, about="", background="", tag="sld"):
    return (
        f"<p:{tag} {P} {about}><p:cSld>{background}<p:spTree>{shapes}</p:spTree></p:cSld></p:{tag}>"
    )


def pptx(*slides, notes=""):
    """`notes` go with the first slide."""
    ids = "".join(f'<p:sldId id="{256 + n}" r:id="r{n + 1}"/>' for n in range(len(slides)))
    parts = {
        "ppt/presentation.xml": f'<p:presentation {P}><p:sldIdLst>{ids}</p:sldIdLst><p:sldSz cx="900" cy="600"/></p:presentation>',
        "ppt/_rels/presentation.xml.rels": relations(
            *(("slide", f"slides/{n}.xml") for n in range(len(slides)))
        ),
        "ppt/slides/_rels/0.xml.rels": relations(("notesSlide", "../notes.xml")),
        "ppt/notes.xml": slide(shape(notes), tag="notes"),
        **{f"ppt/slides/{n}.xml": xml for n, xml in enumerate(slides)},
    }
    return package("ppt/presentation.xml", "presentationml.presentation", parts)


def pdf(drawing, fields=(), font=""):
    """One page. The parser rebuilds the missing index."""
    kids = " ".join(f"{5 + n} 0 R" for n in range(len(fields)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{kids}]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 300]/Contents 4 0 R/Annots[{kids}]"
        f"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica{font}>>>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        *(f"<</Type/Annot/T(f{n}){field}>>" for n, field in enumerate(fields)),
    ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()
