"""Running things from Python: what `rayflow` exports beside the classes and decorators of `authoring`."""
