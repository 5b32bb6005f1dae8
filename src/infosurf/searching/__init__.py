"""The search for the best design by GP-UCB-PE, which evaluates few of them."""
