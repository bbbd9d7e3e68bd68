import numpy as np
from scipy.stats import kstest

from matchyard.games.chance import below, splitmix64, turn_stream, uniform

PUBLISHED = [16294208416658607535, 7960286522194355700, 487617019471545679]


def test_the_generator_gives_its_published_numbers():
    assert [splitmix64(np.uint64(0), index) for index in range(3)] == PUBLISHED
    assert [below(np.uint64(0), index, 301) for index in range(3)] == [number % 301 for number in PUBLISHED]


def test_neighbouring_matches_and_turns_draw_unrelated_even_numbers():
    streams = [np.uint64(turn_stream(np.uint64(match), turn)) for match in range(40) for turn in range(40)]
    draws = [uniform(stream, index) for stream in streams for index in range(2)]

    assert len(set(draws)) == len(draws)
    assert kstest(draws, "uniform").pvalue > 0.01
