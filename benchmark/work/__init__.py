"""Jobs, the order in which they become ready, and the process that does them."""
