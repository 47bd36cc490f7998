"""Turns ids into what a viewer may see of them. Every RPC that returns tweets goes through here."""
