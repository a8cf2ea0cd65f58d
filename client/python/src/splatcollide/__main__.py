"""`python -m splatcollide` is the `splatcollide` command."""

import sys

from .cli import main

sys.exit(main())
