"""`python -m aerogaze.study.cli`."""

from aerogaze.study.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
