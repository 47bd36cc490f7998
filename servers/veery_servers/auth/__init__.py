"""Who is calling, and what they may do. Every call passes `Gatekeeper` in the process that it enters."""
