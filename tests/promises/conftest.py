from tests.ui.conftest import user  # noqa: F401
