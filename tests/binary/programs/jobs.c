// Has an alias, a static whose name other.c has too, a cold part, a clone and a callback.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))

int other(int);

static APART int helper(int n) { return n * 3 + 1; }

APART int real(int n) { return n ^ 5; }
int nickname(int) __attribute__((weak, alias("real")));

static __attribute__((noinline)) int scaled(int n, int factor) { return n * factor + rand() % factor; }

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

APART void sort(int *numbers) { qsort(numbers, 200, sizeof *numbers, compare); }

APART __attribute__((cold)) void complain(int n) { printf("%d\n", n); }

APART int checked(int n) {
    if (n == 77) {
        complain(n);
        complain(n + 1);
        return helper(n) + 9;
    }
    return n + 1;
}

APART int never(int n) { return n - 1; }

int main(int argc, char **argv) {
    int numbers[200];
    for (int i = 0; i < 200; i++)
        numbers[i] = helper(i) + nickname(i) + scaled(i, 7) + checked(i);
    sort(numbers);
    return argc > 5 ? never(argc) : other(numbers[0]) < 0;
}
