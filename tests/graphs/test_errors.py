import pytest

from graphs.errors import unknown


@pytest.mark.parametrize(("given", "meant"), [("gnc", "gcn"), ("de", "DE"), ("SAG", "sage"), ("sgcc", "sgc")])
def test_the_nearest_name_is_offered(given, meant):
    assert str(unknown("name", given, ["gcn", "sgc", "sage", "DE"])).endswith(f"did you mean {meant!r}?")
