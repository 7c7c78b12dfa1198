import time


def until(condition, what="a condition", *, seconds=120, every=0.2):
    """The first true value of `condition()`. A long wait asks less often, to leave the cores to the work."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"waited {seconds} s for {what() if callable(what) else what}"
        time.sleep(min(0.01 + waited / 10, every))
    return value
