/* A program with an inlined function, library calls, a second thread and two builds to compare. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 20
#endif

static inline __attribute__((always_inline)) unsigned mix(unsigned value) {
    return value * 2654435761u ^ value >> 7;
}

__attribute__((noinline)) unsigned checksum(const unsigned *values, int count) {
    unsigned sum = 0;
    for (int place = 0; place < count; place++)
        sum = mix(sum + values[place]);
    return sum;
}

static int compare(const void *a, const void *b) {
    return *(const unsigned *)a < *(const unsigned *)b ? -1 : 1;
}

static void *sort_values(void *values) {
    qsort(values, 500, sizeof(unsigned), compare);
    return NULL;
}

int main(void) {
    static unsigned values[5000];
    for (int round = 0; round < ROUNDS; round++)
        values[round] = checksum(values, 5000) + round;
    pthread_t thread;
    pthread_create(&thread, NULL, sort_values, values);
    pthread_join(thread, NULL);
    printf("<b>%u</b></script>\n", values[0]);
}
