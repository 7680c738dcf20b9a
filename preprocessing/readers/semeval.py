"""The XML of SemEval-2014 and MAMS (`aspectTerm`), and of SemEval-2015 and 2016 (`Opinion`)."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..errors_absc import InputError
from .examples import Reading, read_offset

NAME_ATTRIBUTE = {"aspectTerm": "term", "Opinion": "target"}


def parse_xml(content: str, reading: Reading) -> tuple[Element, dict[Element, int]]:
    """The document, and the line on which each element starts."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    lines: dict[Element, int] = {}
    body = content.lstrip()  # XML allows nothing before its declaration, but editors leave blank lines there
    skipped = content[: len(content) - len(body)].count("\n")

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber + skipped

    def refuse_entity(name: str, *_: object) -> None:
        place = reading.place(parser.CurrentLineNumber + skipped)
        raise InputError(f"{place}: the file uses the XML entity {name!r}, which is never expanded. Write it out.")

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{reading.place(error.lineno + skipped)}: the XML is malformed at column {error.offset + 1} "
            f"({expat.ErrorString(error.code)}). Close every tag, and write & and < as &amp; and &lt;."
        ) from None
    return builder.close(), lines


def read_semeval(content: str, reading: Reading) -> None:
    root, lines = parse_xml(content, reading)
    for sentence in root.iter("sentence"):
        terms = [element for element in sentence.iter() if element.tag in NAME_ATTRIBUTE]
        if not terms:
            reading.notes["sentences without an aspect left out"] += 1
        text = sentence.find("text")
        reading.add_text(lines[sentence], None if text is None else "".join(text.itertext()))
        for term in terms:
            name = term.get(NAME_ATTRIBUTE[term.tag])
            if term.tag == "Opinion" and name in (None, "NULL"):
                reading.notes["NULL targets left out"] += 1
                continue
            aspect = {"aspect": name, "start": read_offset(term.get("from")), "end": read_offset(term.get("to"))}
            reading.add(lines[term], None if text is None else "".join(text.itertext()), aspect, term.get("polarity"))
