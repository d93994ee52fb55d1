from contextlib import ExitStack, closing

import pytest

from tests.benchmark.cluster.driving import Command


@pytest.fixture
def start():
    """Starts commands, and ends whatever a failed test leaves of them."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Command(*arguments, **options)))
