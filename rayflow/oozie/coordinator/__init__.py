"""Reads coordinator.xml and bundle.xml into the model, and evaluates a coordinator for each slot."""
