"""The one way in: every entrance makes a `Package`, which is resolved to a `RunSpec` and enqueued."""
