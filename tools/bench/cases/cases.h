/* Each case holds one contest or more. main.c lists them. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

void round_trip_case(void);
void throughput_case(void);

#endif
