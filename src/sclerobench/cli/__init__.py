"""The `bench` command. Only this package prints results or exits."""
