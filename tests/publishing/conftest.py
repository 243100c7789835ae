from tests.ops.fixtures import filled, folder, serving  # noqa: F401
