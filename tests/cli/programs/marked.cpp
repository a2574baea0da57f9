// Each PART is one member of an archive, except the last. Both members have a copy of the template.
#include <cstdio>
#define KEEP __attribute__((noinline))
template <class T> KEEP T hot_shared(T n) {
    static const T hot_steps[] = {3, 1, 4, 1, 5};
    if (n > 1) throw n;
    return hot_steps[n];
}
int hot_first(int), hot_second(int);
#if PART == 1
int hot_first(int n) { return hot_shared(n) + 1; }
long cold_first(long n) { return n * 3; }
#elif PART == 2
int hot_second(int n) {
    try { return hot_shared(n + 1); } catch (int thrown) { return thrown * 10; }
}
int cold_second(int n) { return n - 1; }
#else
int main(int count, char **) { std::printf("%d\n", hot_first(count) + hot_second(count)); }
#endif
