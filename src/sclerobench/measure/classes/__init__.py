"""A class for each photograph or egg, with the doubtful ones set aside for a person."""
