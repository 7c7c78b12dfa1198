"""What a runner and its workers share: their messages, and the channels that carry them."""
