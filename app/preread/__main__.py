"""`python -m preread` runs the command line."""

import sys

from preread.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
