"""The sample corpus."""

from pathlib import Path


def sample_path() -> Path:
    """A million words of public-domain novels, as raw text for `tokenizer="words"`.

    They are by Jane Austen, Sara Cone Bryant, Lewis Carroll, G. K. Chesterton, Maria Edgeworth
    and Herman Melville.

    Returns:
        The path of the compressed text, which is installed with the package.

    >>> sample_path().name
    'novels.txt.xz'
    """
    return Path(__file__).parent.parent / "data" / "novels.txt.xz"
