"""The actions of a Python workflow."""
