// Without arguments nothing is thrown, and all that prints is called only on an exception's way.
#include <cstdio>
#include <memory>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

APART const char *describe() { return puts("described") ? "failure" : ""; }
APART void roll_back() { puts("rolled back"); }
APART void unlock() { puts("unlocked"); }
APART void complain(const char *text) { printf("caught %s\n", text); }
APART void count(int n) { printf("caught %d\n", n); }
APART void unrelated() { puts("unrelated"); }

struct Failure {
  const char *text;
  APART Failure() : text(describe()) {}
  APART virtual const char *what() const { return text; }
};
struct Guard {
  bool done = false;
  ~Guard() { if (!done) roll_back(); }
};
struct Deferred {
  void (*volatile action)();
  ~Deferred() { if (action) action(); }
};
struct Resource {
  APART virtual ~Resource() { puts("released"); }
  APART virtual void unused() { puts("unused"); }
};
Resource *volatile leaked;

APART Resource *acquire() { return new Resource; }
[[noreturn]] APART void fail() { throw Failure(); }
APART void check(int n) {
  if (n == 2) fail();
  if (n == 3) throw n;
}
APART void work(int n) {
  Deferred deferred{unlock};
  Guard guard;
  std::unique_ptr<Resource> resource(acquire());
  check(n);
  leaked = resource.release();
  guard.done = true;
  deferred.action = nullptr;
}

int main(int n, char **) {
  try {
    work(n);
  } catch (const Failure &failure) {
    complain(failure.what());
  } catch (int thrown) {
    count(thrown);
  }
  fflush(stdout);
  if (leaked && n == 4) unrelated();
  if (n == 5) leaked->unused();
}
