"""Real processes are killed, frozen and starved while uploads flow."""

import pytest

pytest.register_assert_rewrite("tests.faults.stories")
