"""The HTTP API, Oozie's API and the console. They call the client, and hold no rule of scheduling."""
