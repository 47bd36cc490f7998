"""`veery bench`: a load generator that checks every reply."""
