"""Damages a valid file a little, so that it gets deep into its reader."""

import base64
import copy
import json
import re

VALUES = [
    *(None, True, 0, -1, 1, 2, 7, 10**8, 2**31, 2**70, 1.5, -0.5, 1e308),
    *(
        "",
        " ",
        "x",
        "0",
        "-1",
        "O",
        "B-",
        "🎉",
        "\x00",
        "\ufeff",
        "\r\n",
        "a" * 300,
        "{",
        '{"a": 1}',
    ),
    *([], [[]], [{}], [None], [1, 2, 3], [0, 1], ["a", "b"], [[0, 1]], {}, {"a": 1}, {"": None}),
]
NUMBERS = [b"9" * 30, b"9" * 5000, b"2147483647", b"-1", b"1e999", b'"inf"', b"NaN", "٣".encode()]
PIECES = [
    *(b"", b"0", b"1", b"999", b"-1"),
    *(b" ", b"\t", b"\n", b"\r", b"\x00", b"\xff", b"\xef\xbb\xbf", "\u2028".encode(), b"\x1c"),
    *(b"_", b"|", b"*", b";", b":", b"#", b"[", b"]", b"\\", b'"', b"<", b"&", b"x", b"\\ud800"),
]


def _places(value):
    """Each container with a key in it. A long list would drown the rest, so only its ends count."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    if isinstance(keys, range) and len(keys) > 6:
        keys = [0, 1, keys[-1]]
    for key in keys:
        yield value, key
        yield from _places(value[key])


def damage_value(root, random):
    """Change a list or dict in place."""
    for _ in range(random.choice([1, 1, 2, 3])):
        if not (places := list(_places(root))):
            return
        (owner, key), (donor, other) = random.choice(places), random.choice(places)
        way = random.random()
        if way < 0.2:
            del owner[key]
        elif key == "data" and "shape" in owner and isinstance(owner[key], str):
            owner[key] = _damage_array(owner[key], random)
        elif way < 0.3 and isinstance(owner, list):
            owner.append(copy.deepcopy(owner[key]))
        else:
            owner[key] = copy.deepcopy(donor[other] if way < 0.45 else random.choice(VALUES))


def _damage_array(encoded, random):
    data = bytearray(base64.b64decode(re.sub("[^A-Za-z0-9+/]", "", encoded) + "=="))
    start, size = random.randrange(len(data) + 1), random.choice([1, 8, len(data)])
    data[start : start + size] = bytes([random.choice([0, 127, 128, 192, 254])]) * len(
        data[start : start + size]
    )
    return base64.b64encode(data).decode()


def damage_bytes(content, random):
    parts = re.split(rb"([^\w.])" if random.random() < 0.8 else rb"(?<=\n)", content)
    numbers = [place for place, part in enumerate(parts) if part[:1].isdigit()]
    for _ in range(random.choice([1, 1, 2, 4])):
        place, pieces = random.randrange(len(parts)), random.choice([PIECES, PIECES, parts])
        if numbers and random.random() < 0.3:
            place, pieces = random.choice(numbers), NUMBERS
        piece = random.choice(pieces)
        parts[place] = piece if random.random() < 0.7 else parts[place] + piece
    result = b"".join(parts)
    return result[: random.randrange(len(result) + 1)] if random.random() < 0.05 else result


def damage(name, content, random):
    if not name.endswith((".json", ".jsonl")) or random.random() < 0.4:
        return damage_bytes(content, random)
    values = list(map(json.loads, content.splitlines() if name.endswith("l") else [content]))
    damage_value(values, random)
    return "\n".join(map(json.dumps, values)).encode()
