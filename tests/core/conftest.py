import pytest

pytest.register_assert_rewrite("core_support")
