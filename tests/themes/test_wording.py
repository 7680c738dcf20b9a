"""A mention's passage, and a passage's gist."""

import pytest
from themed_reviews import mention

from absc.reporting.sentences import passage_span, typical_mention
from absc.themes.wording import PRODUCT_NOUNS, find_product_words, gist_of, with_endings


@pytest.mark.parametrize(
    ("text", "aspect", "opinions", "passage"),
    [
        ("Nice car, but the driver was rude to me. Sad.", "driver", ["rude"], "the driver was rude to me"),
        ("- Long hours and low pay\n- No lunch", "pay", ["low"], "low pay"),
        ("The fare was, sadly, too high and I left", "fare", ["too high"], "The fare was, sadly, too high"),
        ("It cost 1,200 rupees.Never again", "cost", [], "It cost 1,200 rupees"),
        ("The pay is fine. Morale is low", "pay", ["low"], "The pay is fine"),
        ("far too long hours\nManagers", "hours\nMan", [], "far too long hours"),
        ("a b c d e f g h i j tea k l m n o p q r s", "tea", [], "c d e f g h i j tea k l m n o p q r"),
    ],
)
def test_a_passage_is_the_clause_of_an_aspect_and_its_opinion(text, aspect, opinions, passage):
    start = text.index(aspect)
    assert text[slice(*passage_span(text, start, start + len(aspect), opinions))] == passage


def test_the_typical_passage_is_a_sentence_in_the_words_that_the_others_use():
    texts = ["Late delivery", "My aunt prefers pigeons to this", "The delivery was late again", "Late delivery, sadly"]
    assert typical_mention([mention(*pair) for pair in enumerate(texts)]).text == texts[2]


@pytest.mark.parametrize(
    ("passage", "gist"),
    [
        ("The customer service of Zippo\u2019s app is the WORST", "customer service"),
        ("It won't let me use my card", "won't let use card"),
        ("Charged 1,200.50 twice", "charged twice"),
        ("not working", "not working"),
        ("बहुत देर", "बहुत देर"),
        ("Exellent service, 5 stars 👍", ""),
        ("Don't ever use this app", ""),
    ],
)
def test_a_gist_is_what_happened(passage, gist):
    assert gist_of(passage, with_endings([*PRODUCT_NOUNS, "service", "Zippo"])) == gist


def test_the_product_is_named_by_its_brand_and_by_service_only_if_it_is_an_app():
    def added(text):
        return set(find_product_words([mention(number, text) for number in range(9)])) - set(PRODUCT_NOUNS)

    assert added("Slow service at Zippo. Great soup, show More") == {"zippo"}
    assert added("Slow service in the app") == {"service"}
    assert added("Das gute Essen und die Suppe mit Brot oder Reis nach Art des Hauses") == set()
