"""A processor with a distance of one's own."""

from absc import AbscProcessor


class AdjectivesNear(AbscProcessor):
    """Puts each adjective of the aspect's sentence at most one hop from the aspect."""

    def word_distances(self, parse, aspect):
        hops = super().word_distances(parse, aspect)
        sentence = parse.sentences[aspect[0]]
        return [
            min(distance, 1) if tag.startswith("JJ") and number == sentence else distance
            for distance, tag, number in zip(hops, parse.tags, parse.sentences, strict=True)
        ]
