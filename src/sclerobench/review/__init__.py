"""The reading page: a person corrects marks, reads blind, or settles a consensus."""
