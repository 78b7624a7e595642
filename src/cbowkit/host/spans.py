"""Going through a long array a part at a time, so that temporaries stay small."""


def spans(size: int, step: int) -> list[slice]:
    return [slice(top, min(top + step, size)) for top in range(0, size, step)]
