"""Where the public data sets are. They are not part of the repository, and whatever needs one is skipped without it."""

import os
from pathlib import Path

PUBLIC_DATA = Path(os.environ.get("DAUTOOL_DATA", "data")).absolute()
