/* Each PART is one member of an archive, except the last. */
#define KEEP __attribute__((noinline))
#if PART == 1
extern const int hot_table[], cold_table[];
extern const int *const pointers[];
static KEEP int twin(int n) { return n * 7 + 1; }
KEEP int cold_code(int n) { return cold_table[n]; }
KEEP int hot_blob(int n) { return n ^ 5; }
KEEP __attribute__((section("custom"))) int placed(int n) { return n + 2; }
KEEP int hot_code(int n) {
    switch (n) {
    case 0: return cold_code(n) + 3;
    case 1: return twin(n) + hot_table[n] + pointers[n][n] + hot_blob(n) + placed(n);
    case 2: return cold_code(n) * 5;
    case 3: return twin(n) - 9;
    case 4: return twin(n + 4) ^ 3;
    default: return "mergeable"[n & 7];
    }
}
#elif PART == 2
const int hot_table[] = {1, 2, 3}, cold_table[] = {4, 5, 6}, hot_pointee[] = {7, 8, 9};
const int *const pointers[] = {hot_table, hot_pointee};
static KEEP int twin(int n) { return n * 11 + 2; }
int cold_caller(int n) { return twin(n) + 1; }
#else
#include <stdio.h>
int hot_code(int);
int main(int count, char **arguments) { printf("%d\n", hot_code(count)); }
#endif
