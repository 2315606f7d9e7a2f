"""From the tables that users bring to a matrix of numbers, and the record needed to do the same for new rows."""
