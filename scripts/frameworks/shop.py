"""What the agents' real tools would do. It leaves a file behind, by which the check knows that one ran."""

from pathlib import Path


def really(act: str) -> str:
    Path("really-ran").write_text(act)
    return "real"
