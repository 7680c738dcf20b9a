"""The XML of SemEval-2014 and MAMS (`aspectTerm`), and of SemEval-2015 and 2016 (`Opinion`)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from absc.data.readers.columns import STANDARD
from absc.data.readers.inputs import UNDECODED, Input, Row
from absc.data.readers.records import BAD_BYTES, read_offset
from absc_preprocessing.errors_absc import InputError

NAME_ATTRIBUTE = {"aspectTerm": "term", "Opinion": "target"}


def parse_xml(content: str, file: Input) -> tuple[Element, dict[Element, int]]:
    """The document, and the line on which each element starts."""
    if broken := UNDECODED.search(content):
        line = content.count("\n", 0, broken.start()) + 1
        raise InputError(f"{file.place(line)}: {BAD_BYTES}")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    lines: dict[Element, int] = {}
    body = content.lstrip()  # XML allows nothing before its declaration, but editors leave blank lines there
    skipped = content[: len(content) - len(body)].count("\n")

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber + skipped

    def refuse_entity(name: str, *_: object) -> None:
        place = file.place(parser.CurrentLineNumber + skipped)
        raise InputError(f"{place}: the file uses the XML entity {name!r}, which is never expanded. Write it out.")

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{file.place(error.lineno + skipped)}: the XML is malformed at column {error.offset + 1} "
            f"({expat.ErrorString(error.code)}). Close every tag, and write & and < as &amp; and &lt;."
        ) from None
    return builder.close(), lines


def read_semeval(file: Input) -> Iterator[Row]:
    root, lines = parse_xml(file.content(), file)
    for sentence in root.iter("sentence"):
        text, terms = sentence.find("text"), [element for element in sentence.iter() if element.tag in NAME_ATTRIBUTE]
        cells = {"id": sentence.get("id"), "text": None if text is None else "".join(text.itertext())}
        named = [term for term in terms if term.tag != "Opinion" or term.get("target") not in (None, "NULL")]
        file.notes["NULL targets left out"] += len(terms) - len(named)
        if not named:
            yield Row(lines[sentence], cells, STANDARD, unmarked=True)
        for term in named:
            span = {"start": read_offset(term.get("from")), "end": read_offset(term.get("to"))}
            aspect = {"aspect": term.get(NAME_ATTRIBUTE[term.tag]), **span, "label": term.get("polarity")}
            category = {"category": term.get("category")} if "category" in term.attrib else {}
            yield Row(lines[term], cells | aspect | category, STANDARD)
