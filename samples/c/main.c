#include <stdio.h>

#include "jobs.h"

/* Both jobs call this, each with its own callback. A flat profile cannot tell whose is whose. */
unsigned for_each(const char *const *items, int count, unsigned (*visit)(const char *)) {
    unsigned sum = 0;
    for (int i = 0; i < count; i++)
        sum += visit(items[i]);
    return sum;
}

int main(void) {
    unsigned words = index_words();
    unsigned formulas = solve_formulas();
    printf("%u %u\n", words, formulas);
    return 0;
}
