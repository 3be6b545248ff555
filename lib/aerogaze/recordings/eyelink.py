"""EyeLink ASC files, as edf2asc writes them."""

import re
from array import array
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import assemble, eye, within
from aerogaze.recordings.files import check_size, open_text
from aerogaze.recordings.recording import InputError, Recording

FLAGS = r"[.A-Z]{3}|[.A-Z]{5}"  # after the numbers: three characters for one eye, five for two
SIGNATURE = re.compile(
    r"\*\* CONVERTED FROM|START\s+\d+\s+(LEFT|RIGHT)|MSG\s+\d+\s"
    rf"|\d+(\.\d+)?(\s+(-?\d+\.\d+|\.)){{3,}}\s+({FLAGS})(\s|$)"
    r"|\d+(\.\d+)?(\t(?=[ \d.-]{7}) *(-?\d+\.\d|\.)){3}"
)


@dataclass
class _Block:
    """What lies between one START line and the next END."""

    eyes: list[str]
    values: array = field(default_factory=lambda: array("d"))
    messages: list[tuple[float, str]] = field(default_factory=list)
    resolution: tuple[int, int] | None = None
    blinks: dict[str, list[list[float]]] = field(default_factory=dict)


def read_eyelink(path: Path) -> list[Recording]:
    """Milliseconds and screen pixels; a lost eye is a full stop. One recording per START."""
    blocks, notes = [_Block([])], []
    running, resolution = True, None
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            block, words = blocks[-1], line.split()
            if line[0].isdigit() and running:
                block.eyes = block.eyes or _eyes_of_sample(words)
                width = 1 + 3 * len(block.eyes)
                if not line.endswith("\n") and len(words) <= width:
                    notes.append(f"The file is cut off in line {number}, which was left out.")
                elif values := _sample(words, width):
                    block.values.extend(values)
                elif len(words) > 1 and re.fullmatch(r"[-\d.,]+", words[1]):
                    raise InputError(f"Line {number} is not a time with x, y and pupil per eye.")
                if number % 100_000 == 0:
                    check_size(number)
            elif line.startswith("START"):
                eyes = [word.lower() for word in words if word in ("LEFT", "RIGHT")]
                # Messages ahead of the first START set that recording up.
                early = [] if len(blocks) > 1 or block.values else block.messages
                blocks.append(_Block(eyes, messages=early, resolution=resolution))
                running = True
            elif event := re.match(r"([SE])(BLINK|FIX|SACC)\s+([LR])\s+([\d.]+)\s*([\d.]*)", line):
                spans = block.blinks.setdefault(event[3], [])
                if event[2] == "BLINK":
                    if spans and spans[-1][1] == np.inf:
                        spans.pop()
                    spans.append([float(event[4]), float(event[5] or np.inf)])
            elif words[:1] == ["END"]:
                running = False
            elif line.startswith("SAMPLES") and words[1:2] in (["HREF"], ["PUPIL"]):
                raise InputError("Its samples are not screen positions. Run edf2asc with -sg.")
            elif message := re.match(r"MSG\s+(\d+\.?\d*)\s+(.*)", line):
                block.messages.append((float(message[1]), message[2].replace("\ufeff", "").strip()))
                resolution = _resolution(message[2]) or resolution
    filled = [block for block in blocks if block.values]
    if not filled:
        raise InputError("It holds no gaze samples. Run edf2asc without -e or -ns.")
    return [
        replace(_recording(block, notes), name=str(n) if len(filled) > 1 else "")
        for n, block in enumerate(filled, start=1)
    ]


def _sample(words: list[str], width: int) -> list[float]:
    try:
        values = [np.nan if w == "." else float(w.replace(",", ".")) for w in words[:width]]
    except ValueError:
        return []
    return values if len(values) == width else []


def _eyes_of_sample(words: list[str]) -> list[str]:
    """Without a START line, the flags or else the count of numbers give the number of eyes."""
    flags = next((word for word in words if re.fullmatch(FLAGS, word)), None)
    both = len(flags) == 5 if flags else len(words) >= 7
    return ["left", "right"] if both else ["one"]


def _resolution(message: str) -> tuple[int, int] | None:
    corners = re.search(r"(?:GAZE|DISPLAY)_COORDS[\s=]+" + r"(-?\d+)\S*\s+" * 4, message + " ")
    if not corners:
        return None
    left, top, right, bottom = map(int, corners.groups())
    # Some programs give the last pixel (1919) and others the size (1920).
    return right - left + (right - left) % 2, bottom - top + (bottom - top) % 2


def _recording(block: _Block, notes: list[str]) -> Recording:
    rows = pd.DataFrame(np.frombuffer(block.values).reshape(-1, 1 + 3 * len(block.eyes)))
    eyes = {name: eye(*(rows[3 * n + c] for c in (1, 2, 3))) for n, name in enumerate(block.eyes)}
    rows = rows.rename(columns={0: "time"})
    if block.blinks:
        marked = [within(rows["time"], np.reshape(s, (-1, 2))) for s in block.blinks.values()]
        lost = [one["x"].isna() for one in eyes.values()]
        rows["blink"] = np.any(marked, axis=0) & np.all(lost, axis=0)
    (recording,) = assemble(
        rows,
        eyes,
        "ms",
        notes,
        messages=block.messages,
        pupil_unit="arbitrary",
        resolution=block.resolution,
        eyes=" and ".join(block.eyes),
    )
    return recording
