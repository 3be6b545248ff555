"""EyeLink ASC files, as edf2asc writes them, and Data Viewer's fixation report."""

import csv
import io
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import assemble, eye, is_loss_code, within
from aerogaze.recordings.files import Text, check_size
from aerogaze.recordings.fixation_rows import TEXT, Fixations, assemble_fixations
from aerogaze.recordings.labels import by_recording
from aerogaze.recordings.log import NOT_A_SAMPLE, ReadLog
from aerogaze.recordings.recording import InputError, Recording
from aerogaze.recordings.tables import Table

FLAGS = r"[.A-Z]{3}|[.A-Z]{5}"  # after the numbers: three characters for one eye, five for two
SIGNATURE = re.compile(
    r"\*\* CONVERTED FROM|START\s+\d+\s+(LEFT|RIGHT)|MSG\s+\d+\s"
    rf"|\d+(\.\d+)?(\s+(-?\d+\.\d+|\.)){{3,}}\s+({FLAGS})(\s|$)"
    r"|\d+(\.\d+)?(\t(?=[ \d.-]{7}) *(-?\d+\.\d|\.)){3}"
)
MISSING = [".", "NaN", "nan", "NAN", "NA"]
# Each pattern starts at the end of the line before, which is far quicker to search for than ^.
BOUNDARY = re.compile(r"\n((?:START|END)\b.*)")
OTHER_LINE = re.compile(r"\n(?!\d\S*+[ \t]++(?:[-\d.,]++|(?i:nan?))(?!\S))(.*)")
EVENT = re.compile(r"[SE](BLINK|FIX|SACC)\s+([LR])\s+([\d.]+)\s*([\d.]*)")
OFFSET = re.compile(r"([-+]?\d+)\s+(.+)")  # milliseconds since the event that a message is about
OPENS_TRIAL = re.compile(r"([-+]?\d+\s+)?(TRIALID|start_trial)")
CLOSES_TRIAL = re.compile(r"([-+]?\d+\s+)?(TRIAL_RESULT|stop_trial|!V TRIAL_VAR)")


@dataclass
class _Block:
    """What lies between one START line and the next END."""

    eyes: list[str]
    samples: list[np.ndarray] = field(default_factory=list)
    messages: list[tuple[float, str]] = field(default_factory=list)
    resolution: tuple[int, int] | None = None
    blinks: dict[str, dict[float, float]] = field(default_factory=dict)  # eye, first, last time


def read_eyelink(text: Text) -> list[Recording]:
    """Milliseconds and screen pixels; a lost eye is a full stop. One recording per START."""
    blocks = [_Block([])]
    log = ReadLog()
    running, resolution, lines = True, None, 0
    for chunk in text.blocks():
        for piece in BOUNDARY.split("\n" + chunk.replace("\0", "")):
            block = blocks[-1]
            if piece.startswith("START"):
                eyes = [word.lower() for word in piece.split() if word in ("LEFT", "RIGHT")]
                # Messages ahead of the first START set that recording up.
                first = len(blocks) == 1 and not block.samples
                early = block.messages if first else _next_trial(block, piece)
                blocks.append(_Block(eyes, messages=early, resolution=resolution))
            if piece.startswith(("START", "END")):
                running = piece.startswith("START")
                log.left_out[NOT_A_SAMPLE] += 1
                continue
            parts = OTHER_LINE.split(piece)
            for line in parts[1::2]:
                resolution = _take_in(line, block) or resolution
                if line.strip():
                    log.left_out[NOT_A_SAMPLE] += 1
            samples = "".join(parts[::2])
            if samples and not running:
                log.left_out["after an END line"] += samples.count("\n")
            elif samples:
                block.eyes = block.eyes or _eyes_of_sample(samples.split("\n", 2)[1].split())
                width = 1 + 3 * len(block.eyes)
                whole, _, last = samples.rpartition("\n")
                if chunk.rpartition("\n")[2] == last and len(last.split()) <= width:
                    log.count([lines + chunk.count("\n") + 1], "cut off")
                    samples = whole
                if samples:
                    block.samples.append(_numbers(samples, width, chunk, lines))
        check_size(lines := lines + chunk.count("\n"))
    found = [one for block in blocks if block.samples for one in _recordings(block, log)]
    if not found:
        raise InputError("It holds no gaze samples. Run edf2asc without -e or -ns.")
    if len(found) > 1:
        found = [replace(one, name=str(n), trial=str(n)) for n, one in enumerate(found, 1)]
    return list(map(_without_offsets, found))


def _next_trial(block: _Block, start_line: str) -> list[tuple[float, str]]:
    """Take off the messages that follow the block's last sample and belong to the next START.

    They begin with the one that opens a trial. Without that, they are those nearer to the START.
    """
    start = re.match(r"START\s+(\d+)", start_line)
    if not (block.samples and start):
        return []
    end, messages = block.samples[-1][-1, 0], block.messages
    between = [at for at, (time, _) in enumerate(messages) if time > end]
    opening = [at for at in between if OPENS_TRIAL.match(messages[at][1])]
    closed = max((at for at in between if CLOSES_TRIAL.match(messages[at][1])), default=-1)
    nearer = [at for at in between if at > closed and messages[at][0] > (end + int(start[1])) / 2]
    first = min(opening or nearer, default=len(messages))
    block.messages = messages[:first]
    return messages[first:]


def _without_offsets(recording: Recording) -> Recording:
    """A number that begins a message is subtracted from its time, as Data Viewer does."""
    messages = []
    for time, text in recording.messages:
        if offset := OFFSET.fullmatch(text):
            time = round(time - int(offset[1]) / 1000, 9)
            text = offset[2]
        messages.append((time, text))
    as_logged = tuple(text for _, text in recording.messages)
    return replace(recording, messages=tuple(messages), as_logged=as_logged)


def _take_in(line: str, block: _Block) -> tuple[int, int] | None:
    """Keep a blink or a marker. Returns the screen's resolution if the line states it."""
    if event := EVENT.match(line):
        blinks = block.blinks.setdefault(event[2], {})
        if event[1] == "BLINK":
            blinks[float(event[3])] = float(event[4] or np.inf)
    elif re.match(r"SAMPLES\s+(HREF|PUPIL)\b", line):
        raise InputError("Its samples are not screen positions. Run edf2asc with -sg.")
    elif message := re.match(r"MSG\s+(\d+\.?\d*)\s+(.*)", line):
        block.messages.append((float(message[1]), message[2].replace("\ufeff", "").strip()))
        return _resolution(message[2])
    elif port := re.match(r"(INPUT|BUTTON)\s+(\d+\.?\d*)\s+(.*)", line):
        block.messages.append((float(port[2]), " ".join([port[1], *port[3].split()])))
    return None


def _numbers(samples: str, width: int, chunk: str, lines_before: int) -> np.ndarray:
    header = " ".join(map(str, range(width)))
    rows = pd.read_csv(
        io.BytesIO((header + samples.replace(",", ".")).encode()),
        sep=r"\s+",
        usecols=range(width),
        index_col=False,
        quoting=csv.QUOTE_NONE,
        na_values=MISSING,
        keep_default_na=False,
        low_memory=False,
    )
    words = rows.select_dtypes(exclude="number")
    if words.shape[1]:
        row = (words.notna() & words.apply(pd.to_numeric, errors="coerce").isna()).any(axis=1)
        line = f"\n{chunk}\n".find("\n{}\n".format(samples.split("\n")[1 + int(row.argmax())]))
        number = lines_before + 1 + chunk.count("\n", 0, line)
        raise InputError(f"Line {number} is not a time with x, y and pupil per eye.")
    return rows.to_numpy(float)


def _eyes_of_sample(words: list[str]) -> list[str]:
    """Without a START line, the flags or else the count of numbers give the number of eyes."""
    flags = next((word for word in words if re.fullmatch(FLAGS, word)), None)
    both = len(flags) == 5 if flags else len(words) >= 7
    return ["left", "right"] if both else ["one"]


def _resolution(message: str) -> tuple[int, int] | None:
    corners = re.search(r"(?:GAZE|DISPLAY)_COORDS[\s=]+" + r"(-?\d+)\S*\s+" * 4, message + " ")
    if not corners or int(corners[1]) < 0:  # then the origin is not the top left, and is asked for
        return None
    left, top, right, bottom = map(int, corners.groups())
    # Some programs give the last pixel (1919) and others the size (1920).
    return right - left + (right - left) % 2, bottom - top + (bottom - top) % 2


def _recordings(block: _Block, log: ReadLog) -> list[Recording]:
    values = pd.DataFrame(np.concatenate(block.samples))
    rows = pd.DataFrame({"time": values[0]})
    eyes = {}
    for n, name in enumerate(block.eyes):
        x, y, pupil = (values[3 * n + column] for column in (1, 2, 3))
        # edf2asc -miss writes any number in place of the full stop.
        eyes[name] = eye(x, y, pupil, is_loss_code(x, y, pupil) & ~(pupil > 0))
    if block.blinks:
        spans = [span for blinks in block.blinks.values() for span in blinks.items()]
        lost = np.all([one["x"].isna() for one in eyes.values()], axis=0)
        rows["blink"] = within(rows["time"], np.reshape(spans, (-1, 2))) & lost
    return assemble(
        rows,
        eyes,
        "ms",
        log,
        marks=pd.DataFrame(block.messages, columns=["time", "text"]),
        pupil_unit="arbitrary",
        resolution=block.resolution,
        eyes=" and ".join(block.eyes),
    )


def read_fixation_report(table: Table) -> list[Fixations]:
    """Milliseconds from each trial's start; a full stop means no interest area."""
    names = {"onset": "start", "offset": "end", "duration": "duration", "x": "x", "y": "y"}
    labels = {"person": "recordingsessionlabel", "trial": "TRIAL_INDEX"}
    rows = table.read(
        {role: f"currentfix{name}" for role, name in names.items()},
        TEXT | labels | {"area": "currentfixinterestarealabel"},
        dict.fromkeys(names, "ms"),
    )
    if not {"recording", "trial"} & table.chosen.keys():
        table.log.notes.append("It has no TRIAL_INDEX, so a trial begins where time starts again.")
        before = by_recording(rows)[["onset", "offset", "duration"]].shift()
        ended = before["offset"].fillna(before["onset"] + before["duration"])
        rows["starts again"] = rows["onset"] < (before["onset"] + ended) / 2
        rows["trial"] = (1 + by_recording(rows)["starts again"].cumsum()).astype(str)
    return assemble_fixations(rows, table)
