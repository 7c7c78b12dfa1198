"""coordinator.xml and bundle.xml turned into the model, and what a definition comes to for each slot."""
