"""``python -m wheatnb``."""

from wheatnb.cli import main

raise SystemExit(main())
