/* Makes up words, files them in a tree and sorts them: direct recursion. */
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

enum { WORDS = 1024, LETTERS = 11 };

struct node {
    const char *word;
    struct node *left, *right;
};

static char text[WORDS][LETTERS + 1];
static const char *words[WORDS], *spare[WORDS];
static struct node *tree;

static unsigned next_random(void) {
    static unsigned state = 1;
    state = state * 1103515245u + 12345u;
    return state >> 16;
}

static void make_words(void) {
    for (int i = 0; i < WORDS; i++) {
        for (int j = 0; j < LETTERS; j++)
            text[i][j] = 'a' + next_random() % 26;
        words[i] = text[i];
    }
}

static int compare(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a - *b;
}

/* formulas.c has a function of the same name. */
static unsigned checksum(const char *word) {
    unsigned hash = 2166136261u;
    while (*word)
        hash = mix(hash, *word++);
    return hash;
}

static unsigned add_word(const char *word) {
    struct node **slot = &tree;
    while (*slot)
        slot = compare(word, (*slot)->word) < 0 ? &(*slot)->left : &(*slot)->right;
    *slot = calloc(1, sizeof **slot);
    if (!*slot)
        abort();
    (*slot)->word = word;
    return checksum(word);
}

static void merge(const char **items, int half, int count) {
    int left = 0, right = half;
    for (int i = 0; i < count; i++) {
        int take_left = right == count || (left < half && compare(items[left], items[right]) <= 0);
        spare[i] = items[take_left ? left++ : right++];
    }
    memcpy(items, spare, count * sizeof *items);
}

static void merge_sort(const char **items, int count) {
    if (count < 2)
        return;
    merge_sort(items, count / 2);
    merge_sort(items + count / 2, count - count / 2);
    merge(items, count / 2, count);
}

unsigned index_words(void) {
    make_words();
    unsigned sum = for_each(words, WORDS, add_word);
    merge_sort(words, WORDS);
    return sum + *words[0];
}
