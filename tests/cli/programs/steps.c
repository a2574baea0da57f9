// gcc puts these under each of the section prefixes that a linker format has to cover.
#define STEP __attribute__((noinline))
volatile int sink;

STEP void step_leaf(int n) { sink += n; }
STEP void never_runs(void) { sink = 7; }
STEP __attribute__((cold)) void step_rare(void) { sink ^= 3; }
STEP static void step_static(void) { sink *= 3; }
STEP __attribute__((hot)) void step_hot(int n) { step_leaf(n), sink++; }
STEP void step_loop(int rounds) {
  for (int i = 0; i < rounds; i++) {
    step_hot(i);
    if (i % 8 == 0) step_static();
  }
}

int main(int argc, char **argv) {
  if (argc > 5) never_runs();
  step_loop(argc * 20000);
  step_rare();
  return 0;
}
