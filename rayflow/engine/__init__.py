"""State machines. An event goes in, instructions come out; no Ray, no SQL, no clock."""
