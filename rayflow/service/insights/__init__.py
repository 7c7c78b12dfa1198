"""What the console shows beyond the API's views. Nothing here writes, and secrets are hidden here."""
