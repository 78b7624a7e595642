"""Reading and writing files, whatever they hold."""

import os
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
