"""`python -m clustergate.example FOLDER` rewrites the example suites in that folder."""

from argparse import ArgumentParser
from pathlib import Path

from clustergate.example.files import data_files, write_files

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_files(parser.parse_args().folder, data_files())
