"""Reading texts from several threads, without the GIL."""

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from fastsda._kernels cimport stages
from fastsda._kernels.stages cimport Buffer, Dictionary, Emoticon, Fold, Seed, Token, allocated, checked
from fastsda._kernels.threads cimport Loop, end_polling, even_chunk, interrupted, start_polling

from array import array
from os import urandom

cdef enum:
    BRIEF_JOB = 4096  # characters or entries, which take less time than winning the GIL back would
    MAX_CHUNK = 32

cdef Seed seed
seed.a, seed.b, seed.c = memoryview(urandom(24)).cast("Q")


cdef Seed hash_seed() noexcept nogil:
    return seed


cdef class TextNormalizer:
    """Folds texts by the rules of an Alphabet."""

    def __cinit__(self, alphabet):
        self.alphabet = alphabet
        self.last_break = len(alphabet.reserved) - 1
        self.folds = <Fold*> allocated(calloc(stages.N_CODE_POINTS, sizeof(Fold)))  # mostly never touched
        self.learn("`")  # the one ASCII character whose fold depends on the rules
        self.emoticons = <Emoticon*> allocated(calloc(len(alphabet.emoticons) + 1, sizeof(Emoticon)))
        cdef Emoticon* emoticon
        for spelling, eyes, before, after, letter in alphabet.emoticons:
            emoticon = &self.emoticons[self.n_emoticons]
            emoticon.length = min(len(spelling), 8)
            memcpy(emoticon.spelling, <const char*> spelling, emoticon.length)
            memset(emoticon.mask, 255, emoticon.length)
            emoticon.eyes = eyes
            emoticon.before = before
            emoticon.after = after
            emoticon.letter = letter
            self.n_emoticons += 1
        if alphabet.markup:
            self.fill(&self.markup.names, ["", *alphabet.markup])
            self.values = array("I", [0, *alphabet.markup.values()])
            self.markup.values = &self.values[0]

    def __dealloc__(self):
        free(self.folds)
        free(self.emoticons)
        stages.close_dictionary(&self.markup.names)

    cdef int learn(self, characters) except -1:
        cdef Py_UCS4 character
        cdef Fold* fold
        cdef bytes folded
        cdef uint8_t lead, trail
        cdef bint is_tangled
        for character in characters:
            fold = &self.folds[<size_t> character]
            if fold.state != stages.UNSEEN:
                continue
            folded, lead, trail, is_tangled = self.alphabet.describe(character)
            with cython.critical_section(self):
                if fold.state != stages.UNSEEN:  # another thread has run meanwhile
                    continue
                if is_tangled or len(folded) > stages.MAX_FOLD_BYTES:
                    stages.publish(fold, stages.TANGLED)
                else:
                    memcpy(fold.bytes, <const char*> folded, len(folded))
                    fold.length = len(folded)
                    fold.lead = lead
                    fold.trail = trail
                    stages.publish(fold, stages.KNOWN)
        return 0

    cdef int read_with_python(self, text, Buffer* folded) except -1:
        cdef bytes whole = self.alphabet.encode(text)
        self.learn(set(self.alphabet.untagged(text)))  # what its entities stand for
        checked(stages.open_text(folded, len(whole)))
        checked(stages.append(folded, <const char*> whole, len(whole)))
        return checked(stages.close_text(folded))

    cdef int read(self, Span text, Buffer* folded) except -1 nogil:
        cdef int state = checked(stages.fold_text(self.folds, text, folded))
        if state == stages.UNSEEN:
            with gil:
                self.learn(stages.string_of(text))
            state = checked(stages.fold_text(self.folds, text, folded))
        if state == stages.KNOWN and self.markup.values:
            state = checked(stages.untag(&self.markup, self.folds, folded))
        if state != stages.KNOWN:
            with gil:
                self.read_with_python(stages.string_of(text), folded)
        stages.mark_emoticons(self.emoticons, self.n_emoticons, folded)
        return 0

    cdef int fill(self, Dictionary* dictionary, words) except -1:
        """Open a dictionary of these words, of which the first is the empty one."""
        checked(stages.open_dictionary(dictionary, seed))
        cdef bytes padded, padding = bytes(16)
        for word in self.alphabet.encode_words(words[1:]):
            padded = word + padding
            if stages.add_word(dictionary, Token(padded, len(word))) == 0:
                checked(stages.NO_MEMORY)
        return 0


cdef class Job(Loop):
    """A loop whose steps may call Python, and raise. Its scratch space goes when it does."""

    def __dealloc__(self):
        for thread in range(self.n_threads):
            stages.release(&self.workspaces[thread].folded)
            stages.release(&self.workspaces[thread].spare)
            stages.close_columns(&self.workspaces[thread].columns)
        free(self.workspaces)

    cdef int open_workspaces(self, int n_threads, Py_ssize_t n_columns) except -1:
        self.workspaces = <Workspace*> allocated(calloc(max(n_threads, 1), sizeof(Workspace)))
        self.n_threads = max(n_threads, 1)
        for thread in range(self.n_threads):
            checked(stages.open_columns(&self.workspaces[thread].columns, n_columns))
        return 0

    cdef int step(self, Py_ssize_t item, Workspace* workspace) except -1 nogil:
        return 0

    cdef void work(self, int thread) noexcept nogil:
        with gil:  # which gives this thread a state, in which an exception can travel
            self.take_steps(&self.workspaces[thread])

    cdef void take_steps(self, Workspace* workspace) noexcept:
        cdef Py_ssize_t start, stop, item
        try:
            with nogil:
                while self.claim(&start, &stop):
                    for item in range(start, stop):
                        if not interrupted(&self.interrupt):
                            self.step(item, workspace)
        except BaseException as error:
            self.error = error
            self.cancel()

    cdef int finish(self, Py_ssize_t n_items, Py_ssize_t size) except -1:
        cdef Py_ssize_t item
        self.interrupt = start_polling()
        if size + n_items < BRIEF_JOB:
            for item in range(n_items):
                self.step(item, self.workspaces)
            return end_polling(&self.interrupt)
        self.run(n_items, self.n_threads, min(<Py_ssize_t> MAX_CHUNK, even_chunk(n_items, self.n_threads)))
        if self.error is not None:
            raise self.error
        return 0
