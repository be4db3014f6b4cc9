cdef extern from "counter_random.h" nogil:
    ctypedef unsigned long long Key
    Key subkey(Key key, Key counter)
    Key sample_key(Key epoch_key, Key first_row)
    float uniform(Key key)
    float normal(Key key)
