/* The report as text, from the same values that --json prints. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <jansson.h>

void print_machine(const json_t *machine);
void print_result(const json_t *result);

#endif
