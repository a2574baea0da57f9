// Without arguments, most of this does not run.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
#define BULK(seed) for (int i = 0; i < n; i++) { sink = sink * seed + i; sink ^= sink >> 3; } \
  for (int i = 0; i < 32; i++) sink += i * seed;
volatile int sink;
const char only_for_idle[100000] = {1};

KEPT int idle_helper(int n) { BULK(3) return only_for_idle[n]; }
KEPT int idle(int n) { BULK(5) return idle_helper(n) + 1; }
KEPT int idle_twin(int n) { BULK(7) return n; }
KEPT __attribute__((used)) static int idle_local(int n) { BULK(9) return idle_twin(n) + 1; }
KEPT int busy(int n) { BULK(11) return n; }
int inlined(int n) { return n * 13 + sink; }
int (*volatile table[])(int) = {idle, idle_twin, inlined};

KEPT void farewell(void) { puts("signalled"); }
void on_signal(int number) { farewell(); exit(0); }

KEPT int with_sha(int n) { BULK(15) return 1; }
KEPT int without_sha(int n) { BULK(17) return 1; }
KEPT int hash(int n) { return __builtin_cpu_supports("avx512f") ? with_sha(n) : without_sha(n); }

int variant_a(void) { return 1; }
int variant_b(void) { return 1 + sink * 0; }
static void *resolve(void) { return sink ? variant_a : variant_b; }
int dispatched(void) __attribute__((ifunc("resolve")));

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "";
  signal(SIGUSR1, on_signal);
  signal(SIGABRT, SIG_IGN);
  if (!strcmp(path, "idle")) idle(argc);
  if (!strcmp(path, "twin")) table[1](argc);
  if (!strcmp(path, "local")) idle_local(argc);
  if (!strcmp(path, "signal")) raise(SIGUSR1);
  printf("%d\n", busy(argc) + hash(argc) + dispatched() + (table[0] == table[1]) + inlined(argc) * 0);
}
