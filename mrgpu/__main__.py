import sys

from mrgpu.cli import main

if __name__ == "__main__":
    sys.exit(main())
