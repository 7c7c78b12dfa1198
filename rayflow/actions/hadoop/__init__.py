"""The actions that run through a client from the Hadoop world, with the arguments that Oozie gives it."""
