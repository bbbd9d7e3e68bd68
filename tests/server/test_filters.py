"""How a typed filter is split into conditions."""

from hypothesis import given
from hypothesis import strategies as st

from matchyard_server.matches.filters import COMPARISONS, Condition, parse_conditions

CONDITIONS = st.builds(
    Condition,
    st.sampled_from(["size", "turns", "map_name", "sand"]),
    st.sampled_from(list(COMPARISONS)),
    st.sampled_from([48, -1.5, "desert", "salt flat"]),
)


@given(
    st.lists(CONDITIONS, min_size=1, max_size=4),
    st.sampled_from([" ", ",", ", ", " and ", " AND ", " && ", "; "]),
    st.sampled_from(["", " "]),
)
def test_conditions_mean_the_same_however_they_are_spaced_and_joined(conditions, between, space):
    typed = between.join(space.join([one.name, one.comparison, str(one.value)]) for one in conditions)

    assert parse_conditions([typed]) == set(conditions)


def test_a_name_may_have_spaces_and_a_value_an_equals_sign():
    parsed = parse_conditions(["map size>48", "config=lr=0.1", "order=a,b", "wind=3, map width<5"])

    assert parsed == {
        Condition("map size", ">", 48),
        Condition("config", "=", "lr=0.1"),
        Condition("order", "=", "a,b"),
        Condition("wind", "=", 3),
        Condition("map width", "<", 5),
    }
