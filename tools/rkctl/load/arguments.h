/* The command line of rkctl load, laid over its config file. */
#ifndef RKCTL_LOAD_ARGUMENTS_H
#define RKCTL_LOAD_ARGUMENTS_H

#include "commands.h"
#include "settings.h"

extern const struct parameter request_parameters[];

struct request {
    struct settings settings;
    int64_t duration_ns; /* or RK_FOREVER */
    bool as_json;
    const char *baseline;   /* a path, or NULL */
    double allowed_percent; /* INFINITY unless a regression is to fail the run */
};

/* False if there is nothing to run: it has then helped or complained, and set the exit code. */
bool request_parse(int count, char **arguments, struct request *request, int *code);

bool request_has_screen(const struct request *request);

#endif
