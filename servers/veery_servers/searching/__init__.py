"""What search makes of tweets and of queries."""
