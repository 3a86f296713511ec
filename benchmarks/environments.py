"""An environment for each peer.

Each one also sees the packages of the environment that runs the benchmark. So every side has the same torch, and
pip finds no reason to fetch another.
"""

import site
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parent / ".environments"

# The peer, which is installed without the dependencies that it declares, and those that it imports here.
PEERS = {
    "eole": ("eole==0.6.4", "aiohttp configargparse fastapi pyonmttok requests sentencepiece six uvicorn"),
    "joeynmt": ("joeynmt==2.3.0", "importlib_metadata plotly sentencepiece subword-nmt"),
    "transformers": ("transformers==5.27.1", "transformers==5.27.1"),
}


def python_of(peer: str) -> Path:
    """The interpreter of a peer's environment, which is made on first use."""
    package, needs = PEERS[peer]
    folder = ROOT / peer
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    wanted = f"{sys.executable}\n{package} {needs}\n"
    if stamp.is_file() and stamp.read_text(encoding="utf-8") == wanted:
        return python
    print(f"Installing {package} in {folder}", file=sys.stderr)
    venv.create(folder, clear=True, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "shared.pth").write_text("\n".join(site.getsitepackages()), encoding="utf-8")
    install = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
    subprocess.run([*install, *needs.split()], check=True)
    subprocess.run([*install, "--no-deps", package], check=True)
    stamp.write_text(wanted, encoding="utf-8")
    return python
