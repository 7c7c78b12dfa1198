import pkgutil

import rayflow


def test_no_subpackage_takes_the_place_of_a_public_name():
    """Importing `rayflow.x` sets the attribute `x`, which would hide a function of that name."""
    assert not {module.name for module in pkgutil.iter_modules(rayflow.__path__)} & set(rayflow.__all__)
