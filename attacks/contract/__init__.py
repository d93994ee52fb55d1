"""What an attack is, what it may see, and the referee that holds it to that."""
