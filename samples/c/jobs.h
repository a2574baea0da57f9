unsigned for_each(const char *const *items, int count, unsigned (*visit)(const char *));
unsigned index_words(void);
unsigned solve_formulas(void);

/* Inlined, so its cost belongs to the caller and its lines to this file. */
static inline __attribute__((always_inline)) unsigned mix(unsigned hash, unsigned value) {
    return (hash ^ value) * 16777619u;
}
