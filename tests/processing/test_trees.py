import random

import numpy as np
import pytest
from helpers import random_forest

from absc_preprocessing.features_absc import choose_window
from absc_preprocessing.trees_absc import path_id, path_vocabulary, surface_offsets, walk_tree


def test_distances_and_paths_on_the_papers_sentence(parser):
    [parse] = parser(["The ambience was nice, but service wasn't so great."])
    assert parse.words == ["The", "ambience", "was", "nice", ",", "but", "service", "was", "n't", "so", "great", "."]
    hops, paths = walk_tree(parse.heads, parse.relations, [1])
    assert hops == [1, 0, 1, 2, 2, 2, 3, 2, 3, 4, 3, 3]
    assert paths[:4] == [">det", "self", "<nsubj", "<nsubj >acomp"]
    assert paths[9:11] == ["4", "3"]
    assert walk_tree(parse.heads, parse.relations, [6])[0] == [4, 3, 2, 3, 3, 3, 0, 1, 2, 3, 2, 2]
    assert surface_offsets(12, [6]) == [-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5]


def test_the_heads_of_sentences_are_two_hops_apart():
    hops, paths = walk_tree([1, -1, -1, 2], ["amod", "ROOT", "ROOT", "advmod"], [1])
    assert hops == [1, 0, 2, 3]
    assert paths == [">amod", "self", "<sentence >sentence", "3"]


@pytest.mark.parametrize("seed", range(40))
def test_distances_on_random_forests_equal_floyd_warshall(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 30)
    heads = random_forest(rng, size, trees=rng.randint(1, 4))
    aspect = sorted(rng.sample(range(size), rng.randint(1, min(3, size))))
    table = np.where(np.eye(size + 1), 0, np.inf)
    for word, head in enumerate(heads):
        table[word, head] = table[head, word] = 1  # index -1 is the dummy root
    for middle in range(size + 1):
        table = np.minimum(table, table[:, [middle]] + table[[middle]])

    hops, paths = walk_tree(heads, [f"r{word}" for word in range(size)], aspect)
    assert hops == table[aspect, :size].min(0).tolist()
    assert surface_offsets(size, aspect) == [min((word - a for a in aspect), key=abs) for word in range(size)]
    for word in (word for word in range(size) if hops[word] == 1):
        ways = [f"<r{a}" for a in aspect if heads[a] == word] + [f">r{word}"] * (heads[word] in aspect)
        assert paths[word] in ways


def test_an_unseen_path_falls_back_to_its_last_step():
    vocabulary = path_vocabulary(["nsubj", "acomp"], ["<nsubj >acomp"])
    ids = {path: index for index, path in enumerate(vocabulary)}
    asked = ["<nsubj >acomp", "<acomp >nsubj", ">unheard", "11"]
    assert [vocabulary[path_id(path, ids)] for path in asked] == ["<nsubj >acomp", ">nsubj", "none", "11"]


def test_a_window_ends_at_sentence_ends_where_it_can():
    sentences = [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4
    assert choose_window([1] * 16, sentences, [range(9, 10)], 11) == range(4, 12)
    assert choose_window([1] * 16, sentences, [range(9, 10)], 3) == range(8, 11)
    assert choose_window([1] * 16, sentences, [range(1, 2), range(6, 7), range(15, 16)], 8) == range(8)


@pytest.mark.parametrize("seed", range(40))
def test_a_window_fits_and_holds_the_aspect(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 5) for _ in range(rng.randint(3, 60))]
    start = rng.randrange(len(sizes) - 2)
    mention, budget = range(start, start + 2), rng.randint(10, 90)
    window = choose_window(sizes, sorted(rng.randrange(6) for _ in sizes), [mention], budget)
    assert sum(sizes[word] for word in window) <= budget
    assert set(mention) <= set(window)
    assert (len(window) == len(sizes)) == (sum(sizes) <= budget)
