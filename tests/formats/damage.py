"""Documents with a few values replaced, removed or misplaced."""

from copy import deepcopy

from hypothesis import strategies as st

_ODD = [None, True, 0, -1, 2**63, 1.5, "", "*", "x", "http://[", [], [None], [[]], ["x"], [{}], {}, {"name": {}}]


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


@st.composite
def damaged(draw, document):
    document = deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(document))
        (owner, key), (other, other_key) = (places[draw(st.integers(0, len(places) - 1))] for _ in range(2))
        how = draw(st.sampled_from(["replace", "replace", "remove", "misplace"]))
        if how == "remove":
            del owner[key]
        else:
            owner[key] = deepcopy(draw(st.sampled_from(_ODD)) if how == "replace" else other[other_key])
    return document
