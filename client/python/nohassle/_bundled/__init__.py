"""Libraries of others, which the build copies here."""
