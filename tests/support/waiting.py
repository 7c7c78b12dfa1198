import time


def until(condition, seconds=120):
    """The first true value of `condition()`. A long wait asks less often, to leave the cores to the work."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "the condition never came true"
        time.sleep(min(0.01 + waited / 10, 0.2))
    return value
