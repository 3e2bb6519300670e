"""Word, Excel and PowerPoint files, and their relatives.

anydoc parses a document, and knows nothing of what a person sees. So a Word or PowerPoint file is
first given marks around its hidden text, which anydoc then carries through as any other letters.
"""

import io
import zipfile
from typing import Any

import anydoc
from lxml import etree

from harness.guest.formats import archives, blocks, slides, word
from harness.guest.formats.markup import Page, Unreadable, page, unmarked

_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
_XML = (".xml", ".rels")


def read_package(data: bytes, package: zipfile.ZipFile) -> Page:
    kind = anydoc.format_from_bytes(data)
    if kind is None:
        return archives.zip_listing(package)
    if kind == "xlsx":
        from harness.guest.formats import sheets

        book = sheets.open_book(data)
        return sheets.read(book, package) if book else read_roughly(data)
    if kind not in ("docx", "pptx"):
        return read_roughly(data)
    parts = _xml_parts(package)
    if kind == "pptx" and all(etree.QName(root).localname != "sld" for root in parts.values()):
        return page("")
    (word if kind == "docx" else slides).mark(parts)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name, root in parts.items():
            copy.writestr(name, etree.tostring(root, encoding="utf-8"))
    title = next((t for root in parts.values() if (t := _title(root))), "")
    parts.clear()  # Its memory is needed for the next step.
    body = blocks.document(_parse(packed.getvalue()))
    return page(slides.divided(body) if kind == "pptx" else body, title)


def read_roughly(data: bytes) -> Page:
    """A format in which we cannot mark hidden text, or give dates as they are shown."""
    return page(blocks.document(_parse(data)), notes={"rough"})


def _parse(data: bytes) -> Any:
    # The second name is for an encrypted file, which does not say what it holds.
    kind = anydoc.format_from_bytes(data) or "docx"
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable("file_locked") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("unpacks_too_large") from None
    except anydoc.ConvertError:
        raise Unreadable("download", type="") from None


def _xml_parts(package: zipfile.ZipFile) -> dict[str, Any]:
    """Pictures and the like are left behind."""
    parts = {}
    for member in package.infolist():
        if member.filename.lower().endswith(_XML) and member.file_size:
            # Asked for no more than the index promised, a lying index unpacks no more.
            content = package.open(member).read(member.file_size)
            parts[member.filename] = root = etree.fromstring(content, _PARSER)
            for element in root.iter("{*}t", "{*}delText"):
                element.text = unmarked(element.text or "")
    return parts


def _title(root: Any) -> str:
    return str(root.findtext("{http://purl.org/dc/elements/1.1/}title") or "")
