"""Reads the XML of SemEval-2014 and MAMS (`aspectTerm`, `aspectCategory`), and SemEval-2015 and 2016 (`Opinion`)."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import ContentHandler, SAXParseException
from xml.sax.handler import feature_external_ges
from xml.sax.xmlreader import AttributesImpl, Locator

from defusedxml import EntitiesForbidden
from defusedxml.expatreader import create_parser

from absc.data.readers.categories import read_category
from absc.data.readers.columns import STANDARD
from absc.data.readers.inputs import LAYERS_LEFT_OUT, Input, Row
from absc.data.readers.records import NULL_TARGETS, read_offset
from absc_preprocessing.document_absc import ASPECTS, TOPICS, Document, Topic
from absc_preprocessing.errors_absc import InputError

NAME_ATTRIBUTE = {"aspectTerm": "term", "Opinion": "target"}
# One that names an encoding other than Unicode's, which the XML parser then decodes.
DECLARATION = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)
NOT_SEMEVAL = "For other XML or HTML, save the reviews as CSV or JSON. For one review a line, pass --format text."


class NumberedTree(ContentHandler):
    """Builds the elements, and notes the line on which each starts."""

    def __init__(self, locator: Locator, blank_lines: int) -> None:
        super().__init__()
        self.locator = locator
        self.blank_lines = blank_lines  # above the first that the parser sees
        self.builder = TreeBuilder()
        self.lines: dict[Element, int] = {}

    def current_line(self) -> int:
        return (self.locator.getLineNumber() or 1) + self.blank_lines

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        element = self.builder.start(name, dict(attrs.items()))
        self.lines[element] = self.current_line()

    def endElement(self, name: str) -> None:
        self.builder.end(name)

    def characters(self, content: str) -> None:
        self.builder.data(content)

    def skippedEntity(self, name: str) -> None:
        """Refuse an entity that an external DTD may declare, because skipping it would drop a part of the text."""
        raise EntitiesForbidden(name, None, None, None, None, None)


def read_source(file: Input) -> str | bytes:
    """Return the bytes if they declare their encoding and `--encoding` names none, and else the text."""
    if file.options.encoding or not DECLARATION.match(file.start()):
        return file.content()
    with file.open() as stream:
        return stream.read()


def parse_xml(file: Input) -> tuple[Element, dict[Element, int]]:
    """Return the root element, and the line on which each element starts."""
    source = read_source(file)
    body = source.lstrip()  # XML allows nothing before its declaration, but editors leave blank lines there
    blank_lines = len(source[: len(source) - len(body) + 1].splitlines()) - 1
    parser = create_parser(forbid_external=False)  # a file may name an external DTD,
    parser.setFeature(feature_external_ges, False)  # which is never opened
    tree = NumberedTree(parser, blank_lines)
    parser.setContentHandler(tree)
    try:
        parser.feed(body)
        parser.close()
    except EntitiesForbidden as error:
        raise InputError(
            f"{file.place(tree.current_line())}: the file uses the XML entity {error.name!r}, which is never "
            "expanded. Write it out."
        ) from None
    except SAXParseException as error:
        raise InputError(
            f"{file.place(tree.current_line())}: the XML is malformed at column {parser.getColumnNumber() + 1} "
            f"({error.getMessage()}). Close every tag, and write & and < as &amp; and &lt;. {NOT_SEMEVAL}"
        ) from None
    except (ValueError, LookupError):
        raise InputError(f"{file.name}: the XML parser cannot read the declared encoding. Give --encoding.") from None
    return tree.builder.close(), tree.lines


def find_layers(root: Element) -> frozenset[str]:
    """Return the layers that the file annotates. A file with categories and no terms says nothing about aspects."""
    elements = list(root.iter())
    has_terms = any(NAME_ATTRIBUTE.get(element.tag) in element.attrib for element in elements)
    if not any(map(has_category, elements)):
        return frozenset({ASPECTS})
    return frozenset({ASPECTS, TOPICS} if has_terms else {TOPICS})


def has_category(element: Element) -> bool:
    return element.tag in ("aspectCategory", "Opinion") and "category" in element.attrib


def mark_topics(file: Input, sentence: Element, layers: frozenset[str]) -> Document | None:
    """Return a document with the sentence's categories as topics, or None if the caller wants only aspects.

    SemEval-2016 does not annotate the sentences that it calls out of scope, so those are complete in no layer.
    """
    categories = list(filter(has_category, sentence.iter()))
    if not file.wants_layers:
        file.notes[LAYERS_LEFT_OUT] += bool(categories)
        return None
    topics: list[Topic] = []
    for element in categories:
        topics += read_category(file, element.get("category"), element.get("polarity"))
    in_scope = sentence.get("OutOfScope", "").casefold() != "true"
    return Document("", topics=tuple(topics), complete=layers if in_scope else frozenset())


def read_semeval(file: Input) -> Iterator[Row]:
    root, lines = parse_xml(file)
    if next(root.iter("sentence"), None) is None and len(root):
        raise InputError(f"{file.name}: the XML in <{root.tag}> has no <sentence>, as SemEval's has. {NOT_SEMEVAL}")
    layers = find_layers(root)
    for sentence in root.iter("sentence"):
        text = sentence.find("text")
        terms = [element for element in sentence.iter() if element.tag in NAME_ATTRIBUTE]
        cells = {"id": sentence.get("id"), "text": None if text is None else "".join(text.itertext())}
        try:
            marks = mark_topics(file, sentence, layers)
        except InputError as error:
            yield Row(lines[sentence], cells, STANDARD, str(error))
            continue
        named = [term for term in terms if term.tag != "Opinion" or term.get("target") not in (None, "NULL")]
        file.notes[NULL_TARGETS] += len(terms) - len(named)
        if not named:
            yield Row(lines[sentence], cells, STANDARD, unmarked=True, marks=marks)
        for term in named:
            span = {"start": read_offset(term.get("from")), "end": read_offset(term.get("to"))}
            aspect = {"aspect": term.get(NAME_ATTRIBUTE[term.tag]), **span, "label": term.get("polarity")}
            category = {"category": term.get("category")} if "category" in term.attrib else {}
            yield Row(lines[term], cells | aspect | category, STANDARD, marks=marks)
