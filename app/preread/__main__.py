"""`python -m preread`."""

import sys

from preread.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
