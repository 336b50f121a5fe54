"""`python -m dautool`"""

from dautool.cli.process import run

if __name__ == "__main__":
    raise SystemExit(run())
