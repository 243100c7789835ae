"""What follows from the mix."""
