import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from seensaid.reviewing.search import contains

LETTERS = "abé"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.text(LETTERS, max_size=7), max_size=5), max_size=3),
    st.text(LETTERS, min_size=1, max_size=4),
)
def test_finds_what_python_finds_and_nothing_across_two_texts(chunks, part):
    texts = pa.chunked_array(chunks, pa.large_string())[1:]
    assert contains(texts, part).tolist() == [part in text for text in texts.to_pylist()]
