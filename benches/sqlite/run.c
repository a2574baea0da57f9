// Runs a file of SQL on a database in memory, and prints the rows.
#include <sqlite3.h>
#include <stdio.h>

static int print(void *unused, int columns, char **values, char **names) {
  for (int i = 0; i < columns; i++) printf("%s%c", values[i] ? values[i] : "", i + 1 < columns ? '|' : '\n');
  return 0;
}

int main(int argc, char **argv) {
  static char sql[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  sqlite3 *db;
  if (!file || !fread(sql, 1, sizeof sql - 1, file) || sqlite3_open(":memory:", &db)) return 2;
  if (sqlite3_exec(db, sql, print, NULL, NULL)) return fprintf(stderr, "%s\n", sqlite3_errmsg(db)), 1;
  return sqlite3_close(db);
}
