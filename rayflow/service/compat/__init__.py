"""What Oozie's web services ask of the service, beyond what it does for everyone."""
