"""The gateway serves the public API over HTTP."""
