"""`python -m sclerobench` is `bench`."""

from sclerobench.cli.main import main

if __name__ == "__main__":
    main()
