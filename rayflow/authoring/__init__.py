"""What users write in Python: processors, steps and workflows."""
