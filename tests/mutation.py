"""Seeded damage to a file, shared by the property tests and the fuzzer."""

import re

TOKEN = re.compile(rb"\$?\w+|'[^'\n]*'|\s+|->|=>|::|.", re.DOTALL)
ODD_BYTES = [b"\0", b"\xff", b"\xc3", b"\r", b"\x1b[31m", b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\xc2\xb2", b"\x0c", b"\\"]
MAX_GROWTH = 100_000


def mutate(random, data, donor, words=()):
    """Change `data` in a few places, with pieces of `donor` and with `words`."""
    tokens, spare = TOKEN.findall(data), TOKEN.findall(donor) or [b""]
    for _ in range(random.choice((1, 1, 1, 2, 3, 6))):
        start = random.randint(0, len(tokens))
        end = start + random.choice((0, 1, 1, 1, 2, 3, 8))
        borrowed = random.randrange(len(spare))
        match random.randrange(8):
            case 0:
                del tokens[start:end]
            case 1:
                del tokens[start:]
            case 2:
                tokens.insert(start, random.choice(ODD_BYTES))
            case 3:
                piece = b"".join(tokens[start:end]) or random.choice(words or spare)
                tokens.insert(start, piece * min(random.choice((2, 30, 600, 20_000)), MAX_GROWTH // (len(piece) + 1)))
            case 4:
                tokens[start:end] = spare[borrowed : borrowed + random.randint(1, 20)]
            case _:
                tokens[start:end] = [random.choice(words or spare)]
    return b"".join(tokens)
