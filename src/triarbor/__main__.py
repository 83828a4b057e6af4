"""The entry point of `python -m triarbor`."""

import sys

from triarbor.cli.main import run_console_script

sys.exit(run_console_script())
