"""The Bayesian search for each operation's bound."""
