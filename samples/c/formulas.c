/* Evaluates arithmetic by recursive descent: mutual recursion. */
#include "jobs.h"

enum { ROUNDS = 200, FORMULAS = 3 };

static const char *const formulas[FORMULAS] = {
    "12 + 345 * 6789",
    "(1024 + 768) * (40 + 2)",
    "7 * (100 + 3 * (2500 + 81))",
};

static const char *at;

static unsigned parse_sum(void);

static char peek(void) {
    while (*at == ' ')
        at++;
    return *at;
}

static unsigned parse_number(void) {
    unsigned value = 0;
    while (*at >= '0' && *at <= '9')
        value = value * 10 + (*at++ - '0');
    return value;
}

static unsigned parse_atom(void) {
    if (peek() != '(')
        return parse_number();
    at++;
    unsigned value = parse_sum();
    at++;
    return value;
}

static unsigned parse_product(void) {
    unsigned value = parse_atom();
    while (peek() == '*') {
        at++;
        value *= parse_atom();
    }
    return value;
}

static unsigned parse_sum(void) {
    unsigned value = parse_product();
    while (peek() == '+') {
        at++;
        value += parse_product();
    }
    return value;
}

static unsigned evaluate(const char *formula) {
    at = formula;
    return parse_sum();
}

/* words.c has a function of the same name. */
static unsigned checksum(unsigned value) {
    unsigned hash = 0;
    for (int bit = 0; bit < 32; bit++)
        hash = mix(hash, value >> bit);
    return hash;
}

unsigned solve_formulas(void) {
    unsigned sum = 0;
    for (int i = 0; i < ROUNDS; i++)
        sum += checksum(i + for_each(formulas, FORMULAS, evaluate));
    return sum;
}
