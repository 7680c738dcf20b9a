"""Model-written remarks on a parcel service, for the tests of themes."""

from absc.reporting.mentions import Mention

CLASSES = ["negative", "neutral", "positive"]
LATE = [
    "The parcel came three days late",
    "Delivery was late again",
    "My delivery arrived late",
    "Late delivery",
    "Zippo always delivers late",
    "Terribly late delivery",
]
REFUND = ["No refund", "They refused my refund", "Still no refund", "I never got a refund", "Zippo won't refund me"]
RUDE = ["The courier was rude", "Rude courier", "Such a rude courier", "The couriers are very rude"]
STRAY = ["The logo reminds me of a walrus", "My aunt prefers pigeons"]
VERDICTS = ["Worst app ever", "I hate Zippo", "wrost", "1 star", "Never use Zippo again", "I don't recommend Zippo"]
TRACKING = ["Accurate tracking", "The tracking is accurate", "Love the live tracking", "Great tracking"]
DARK_MODE = ["Please add a dark mode", "Needs a dark mode", "I would love a dark theme"]


def mention(review, text, label="negative", **fields):
    return Mention(review, label, text, 0, len(text), implicit=True, **fields)


def list_mentions():
    said = [(text, "negative", False) for text in LATE + REFUND + RUDE + STRAY + VERDICTS]
    said += [(text, "positive", False) for text in TRACKING] + [(text, "neutral", True) for text in DARK_MODE]
    said += [(f"We tried Zippo on day {day}", "neutral", False) for day in range(3)]
    return [mention(review, text, label, request=request) for review, (text, label, request) in enumerate(said)]
