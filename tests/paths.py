"""Where the things under test are. WHYWAIT_BUILD names the build folder, WHYWAIT the program."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WHYWAIT_BUILD", ROOT / "build")).resolve()
WHYWAIT = Path(os.environ.get("WHYWAIT", BUILD / "whywait"))
DATA = ROOT / "tests" / "data"
LANGUAGES = DATA / "languages"
