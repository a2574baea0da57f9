/* Makes the client requests that CodSpeed's harness makes, around C and generated x86-64 code. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

/* xor eax,eax; again: add eax,edi; dec edi; jnz again; ret. It runs 3n + 2 instructions. */
static const unsigned char SUM_TO[] = {0x31, 0xc0, 0x01, 0xf8, 0xff, 0xcf, 0x75, 0xfa, 0xc3};
static unsigned (*sum_to)(unsigned);
static volatile unsigned sink;

static unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

/* Stands for V8's trampolines, which lie between a function and what it calls. */
static unsigned Builtins_CallFunction(unsigned (*function)(unsigned), unsigned argument) {
    return function(argument);
}

static void bench_fib(void) { sink = fib(15); }

static void bench_sum(void) {
    for (int i = 0; i < 10; i++)
        sink = Builtins_CallFunction(sum_to, 1000);
}

static void __codspeed_root_frame__iter(void (*benchmark)(void)) { benchmark(); }

static void measure(void (*benchmark)(void), const char *uri) {
    CALLGRIND_ZERO_STATS;
    CALLGRIND_START_INSTRUMENTATION;
    __codspeed_root_frame__iter(benchmark);
    CALLGRIND_STOP_INSTRUMENTATION;
    CALLGRIND_DUMP_STATS_AT(uri);
}

static int compile(void) {
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *code = mmap(NULL, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 0;
    sum_to = memcpy(code, SUM_TO, sizeof SUM_TO);

    char name[32];
    snprintf(name, sizeof name, "perf-%d.map", getpid());
    FILE *map = fopen(name, "w");
    if (!map)
        return 0;
    fprintf(map, "%lx %zx JS:*sumTo sum.js:1:15\n", (unsigned long)code, sizeof SUM_TO);
    return fclose(map) == 0;
}

int main(void) {
    if (!compile())
        return 1;
    CALLGRIND_DUMP_STATS_AT("Metadata: codspeed-sample 1.0.0");
    measure(bench_fib, "benches/math.c::fib[15]");
    measure(bench_sum, "benches/math.c::sum_to[1000]");
    return 0;
}
