"""`python -m clustergate`."""

from clustergate.cli import main

if __name__ == "__main__":
    main()
