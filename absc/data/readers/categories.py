"""Converts the aspect categories of the research data sets to topics with plain names."""

import re

from absc.data.readers.inputs import Input
from absc.data.readers.records import read_label
from absc_preprocessing.document_absc import Topic, check_topic_name
from absc_preprocessing.errors_absc import InputError, excerpt

# Where a space stands for the `#`, only one of these after it makes two names of a category: "battery life" is one.
ATTRIBUTES = (
    "availability|cleanliness|comfort|comprehensiveness|connectivity|delivery|design_features|general|misc|"
    "miscellaneous|operation_performance|portability|price|prices|quality|quantity|recommendation|relatability|"
    "response|style_options|usability|value|workload"
)
SEPARATOR = re.compile(rf"#|\s+(?=(?:{ATTRIBUTES})$)")
VAGUE = re.compile(r"general|quality|misc|(anecdotes/)?miscellaneous|anecdotes|none|null|out of scope|pair|polarity .*")
PLAIN_NAMES = {
    "bottom": "bottoms",
    "derivatives": "adaptations",
    "design features": "design",
    "looking": "appearance",
    "operation performance": "performance",
    "os": "operating system",
    "prices": "price",
    "response": "responsiveness",
    "style options": "portions and variety",
    "top": "tops",
}
TOO_VAGUE = "categories left out as too vague for a topic, such as general or miscellaneous"


def name_category(category: str) -> list[str]:
    """Split a category into topic names: `FOOD#PRICES` gives food and price, and `SERVICE#GENERAL` only service."""
    parts = SEPARATOR.split(category.strip().lower())
    names = [" ".join(part.replace("_", " ").replace("&", " and ").split()) for part in parts]
    return [PLAIN_NAMES.get(name, name) for name in names if name and not VAGUE.fullmatch(name)]


def read_category(file: Input, category: object, label: object) -> tuple[Topic, ...]:
    if not isinstance(category, str):
        raise InputError(f"the category is {excerpt(category)}. Give a name, such as FOOD#PRICES.")
    names = name_category(category)
    if not names:
        file.notes[TOO_VAGUE] += 1
    return tuple(Topic(check_topic_name(name), read_label(label)) for name in names)
