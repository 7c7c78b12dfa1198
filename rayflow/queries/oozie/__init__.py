"""Jobs as Oozie's API shows them: its filters, its JSON and its XML."""
