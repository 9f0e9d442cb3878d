/* Short runs of rkctl load. */
#ifndef TESTS_LOAD_RUNS_H
#define TESTS_LOAD_RUNS_H

#include "rkctl/program.h"
#include "support/support.h"

/* As rkctl(), with the words of the text after "load". */
struct outcome load(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same with --json, for a run that must succeed. The report is valid until the next run. */
json_t *load_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

void expect_promised_keys(json_t *report);
void expect_refusal(struct outcome outcome, int code, const char *words);

double number_at(json_t *value, const char *path);

/* Writes a file that goes when the suite's stats folder does. */
struct path save(const char *name, const char *text);

/* Suites' inits: a stats folder, and no back end chosen from outside; with one, no GPU either. */
void prepare_runs(void);
void prepare_runs_without_gpu(void);

#endif
