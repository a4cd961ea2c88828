"""A real gateway in front of real models, on loopback. `tox -e real` runs these tests."""
