"""What every part shares: the table of signs, findings, identities, options and plumbing."""
