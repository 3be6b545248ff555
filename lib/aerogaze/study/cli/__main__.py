"""`python -m aerogaze.study.cli`."""

from aerogaze.study.cli import main

raise SystemExit(main())
