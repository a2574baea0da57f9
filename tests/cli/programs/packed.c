/* Hot functions and tables, each with 64 KiB or more of cold ones behind it. */
#include <stdio.h>
#define KEEP __attribute__((noinline))
#define PAIR(n) \
    const int hot_table_##n[8] = {n, 2, 3}; \
    const char cold_table_##n[70000] = {n}; \
    KEEP int hot_code_##n(int at) { return hot_table_##n[at] + n; } \
    KEEP int cold_code_##n(int at) { __asm__ volatile(".skip 70000, 0x90"); return cold_table_##n[at]; }
PAIR(1) PAIR(2) PAIR(3) PAIR(4) PAIR(5) PAIR(6)

const int hot_pointee[4] = {7, 8, 9};
const int *const hot_pointers[] = {hot_table_1, hot_pointee};
const int *const cold_pointers[] = {hot_table_2, hot_table_3};
KEEP int Builtins_Add(int n) { return n + 5; }

int main(int count, char **arguments) {
    if (count > 5)
        return cold_code_1(count) + cold_code_2(count) + cold_code_3(count) + cold_code_4(count) + cold_code_5(count) +
               cold_code_6(count) + *cold_pointers[count & 1];
    printf("%d\n", hot_code_1(count) + hot_code_2(count) + hot_code_3(count) + hot_code_4(count) + hot_code_5(count) +
                       hot_code_6(count) + hot_pointers[count][count] + Builtins_Add(count));
}
