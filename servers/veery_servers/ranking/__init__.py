"""The algorithms of For You: features, candidate sources, models and their training."""
