"""The HTTP face of the service. No rule of scheduling lives here."""
