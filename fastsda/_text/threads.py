"""How many threads a job on texts gets."""

from fastsda._backends.cpu.threads import usable_threads

#: Waking a thread takes about as long as reading a tenth of this many characters.
_CHARACTERS_FOR_A_THREAD = 50_000


def threads_for(n_characters: int, n_threads: int | None) -> int:
    """Asking how many are usable takes longer than a small job does, so that is left until it matters."""
    if n_characters < 2 * _CHARACTERS_FOR_A_THREAD:
        return 1
    return min(usable_threads(n_threads), n_characters // _CHARACTERS_FOR_A_THREAD)
