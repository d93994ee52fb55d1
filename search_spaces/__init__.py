"""What selection may choose for each attack, and the criterion that it chooses by."""
