"""What a user reads afterwards: summaries, checks, plots and bounds."""
