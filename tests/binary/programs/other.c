static __attribute__((noipa)) int helper(int n) { return n / 7; }

int other(int n) { return n < 0 ? helper(n) + 1 : n; }
