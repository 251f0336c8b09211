"""What results are, whichever file they came from, and the arithmetic on them."""
