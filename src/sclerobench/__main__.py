"""`python -m sclerobench` is `bench`."""

from sclerobench.cli.main import program

if __name__ == "__main__":
    program()
