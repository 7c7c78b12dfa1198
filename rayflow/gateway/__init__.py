"""The HTTP face of the client. No rule of scheduling lives here."""
