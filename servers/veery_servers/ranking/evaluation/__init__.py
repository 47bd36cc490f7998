"""Replaying a log of engagements through the sources and models, beside simple baselines."""
