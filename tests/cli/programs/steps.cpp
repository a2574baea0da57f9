// Constructors and destructors have two symbols, and their section is named after only one.
#define STEP __attribute__((noinline))
volatile int sink;

STEP void never_runs() { sink = 7; }
template <class T> STEP void step_add(T n) { sink = sink + n; }
struct step_guard {
  STEP step_guard();
  STEP ~step_guard();
};
step_guard::step_guard() { step_add(char(sink)), sink = 1; }
step_guard::~step_guard() { sink = 2; }
STEP void step_loop(int rounds) {
  for (int i = 0; i < rounds; i++) {
    step_guard guard;
    if (i % 8 == 0) step_add(long(i));
  }
}

int main(int argc, char **) {
  if (argc > 5) never_runs();
  step_loop(argc * 20000);
}
