// Branches whose likely side the compiler gets wrong, and each construct that upsets callgrind's counts.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
volatile int sink, rounds = 5000;
char buffer[64];

KEPT void rare(int i) { sink += i; }
KEPT __attribute__((cold)) void complain(int i) { sink -= i; }

KEPT static int biased(int i) {
  if (i % 100 != 0) sink += 1; else rare(i);
  if (__builtin_expect(i % 50 == 0, 1)) rare(i + 1); else sink += 2;
  if (__builtin_expect(i % 20 == 0, 1)) { rare(i + 2); sink += 3; }
  if (i == rounds) { rare(i + 3); sink += 4; }
  return sink;
}

KEPT int choose(int i) {
  switch (i % 5) {
    case 0: sink += 3; break;
    case 1: sink ^= 9; break;
    case 2: sink *= 5; break;
    case -1: sink -= 11; // falls through
    case 3: sink |= 2; break;
    case 4: sink >>= 1; break;
    case -2: sink /= 3; break;
  }
  return sink;
}

KEPT int split(int i) {
  if (i % 1000 == 999) { complain(i); complain(i + 1); sink += 5; }
  return sink + i;
}

KEPT int libraries(int i) {
  char *to = buffer;
  size_t count = i % 8;
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"('7') : "memory");
  if (i % 2) sink += strlen(buffer);
  return rand();
}

int main(void) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) sum += biased(i) + (long)choose(i) + split(i) + libraries(i) % 3;
  printf("%ld\n", sum);
}
