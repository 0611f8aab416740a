"""What records of one kind share."""
