"""`python -m framework` is the `seqlab` command."""

from framework.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
