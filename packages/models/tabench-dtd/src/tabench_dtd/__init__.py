"""Day-to-day dynamics of route choice. One iteration is one day."""
