/* Words, numbered from 1 in the order in which they were added. Number 0 is any other word. */
#ifndef FASTSDA_DICTIONARY_H
#define FASTSDA_DICTIONARY_H

#include "table.h"
#include "tokens.h"

/* A short word is its own key. A longer one has a hash for a head, and this tail, which is not UTF-8. */
enum { SHORT_WORD = 12 };
#define LONG_WORD UINT32_MAX

typedef struct {
    Table table;
    Buffer letters; /* every word, one after another */
    Buffer ends;    /* of size_t: where each word ends in `letters` */
} Dictionary;

typedef struct {
    uint64_t head;
    uint32_t tail;
    size_t home;
} Key;

static inline int open_dictionary(Dictionary *dictionary, Seed seed) {
    size_t zero = 0;
    if (open_table(&dictionary->table, seed, 0)) return NO_MEMORY;
    return append(&dictionary->ends, &zero, sizeof zero);
}

static inline void close_dictionary(Dictionary *dictionary) {
    close_table(&dictionary->table);
    release(&dictionary->letters);
    release(&dictionary->ends);
}

static inline Token word_of(const Dictionary *dictionary, uint32_t number) {
    const size_t *ends = (const size_t *)dictionary->ends.data;
    return (Token){dictionary->letters.data + ends[number - 1], ends[number] - ends[number - 1]};
}

static inline Key key_of(const Table *table, Token word) {
    static const uint8_t ones_then_zeros[2 * SHORT_WORD] = {255, 255, 255, 255, 255, 255,
                                                            255, 255, 255, 255, 255, 255};
    Key key;
    if (word.length <= SHORT_WORD) {
        const uint8_t *mask = ones_then_zeros + SHORT_WORD - word.length;
        uint32_t tail_mask;
        memcpy(&tail_mask, mask + 8, sizeof tail_mask);
        memcpy(&key.tail, word.start + 8, sizeof key.tail);
        key.head = load64(word.start) & load64(mask);
        key.tail &= tail_mask;
    } else {
        key.head = hash(table->seed, load64(word.start + word.length - 8), (uint32_t)word.length);
        for (size_t i = 0; i + 8 < word.length; i += 8)
            key.head += hash(table->seed, key.head ^ load64(word.start + i), 0);
        key.tail = LONG_WORD;
    }
    key.home = home(table, hash(table->seed, key.head, key.tail));
    return key;
}

static inline Slot *slot_of(const Dictionary *dictionary, Token word, Key key) {
    const Table *table = &dictionary->table;
    Slot *slot = probe(table, key.home, key.head, key.tail);
    while (key.tail == LONG_WORD && slot->value) {
        Token held = word_of(dictionary, slot->value);
        if (held.length == word.length && !memcmp(held.start, word.start, word.length)) break;
        slot = probe(table, slot - table->slots + 1, key.head, key.tail);
    }
    return slot;
}

static inline void look_up_words(const Dictionary *dictionary, const Token *words, int n, uint32_t *numbers) {
    const Table table = dictionary->table;
    Key keys[MAX_TOKENS];
    for (int i = 0; i < n; i++) {
        keys[i] = key_of(&table, words[i]);
        prefetch(&table.slots[keys[i].home]);
    }
    /* Most words are settled by their first slot. The rest are listed, to spare a branch. */
    uint16_t unsettled[MAX_TOKENS];
    int n_unsettled = 0;
    for (int i = 0; i < n; i++) {
        Slot slot = table.slots[keys[i].home];
        int is_other = ((slot.head ^ keys[i].head) | (slot.tail ^ keys[i].tail)) != 0;
        numbers[i] = slot.value;
        unsettled[n_unsettled] = (uint16_t)i;
        n_unsettled += (slot.value != 0) & (is_other | (keys[i].tail == LONG_WORD));
    }
    for (const uint16_t *i = unsettled; i < unsettled + n_unsettled; i++)
        numbers[*i] = slot_of(dictionary, words[*i], keys[*i])->value;
}

/* The word's number, which is new if the word is. Returns 0 if memory, or the numbers, ran out. */
static inline uint32_t add_word(Dictionary *dictionary, Token word) {
    Table *table = &dictionary->table;
    if (table->count == INT32_MAX || enlarge(table, 3 * (table->count + 1))) return 0;
    Key key = key_of(table, word);
    Slot *slot = slot_of(dictionary, word, key);
    if (slot->value) return slot->value;
    Buffer *letters = &dictionary->letters;
    if (reserve(letters, word.length + 16) || append(letters, word.start, word.length) ||
        append(&dictionary->ends, &letters->size, sizeof letters->size))
        return 0;
    *slot = (Slot){key.head, key.tail, (uint32_t)++table->count};
    return slot->value;
}

#endif
