"""What a researcher describes: games, models, and priors over their parameters."""
