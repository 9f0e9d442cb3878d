/* What --help prints, and the pieces of it that the man page has too. */
#ifndef RKCTL_USAGE_HELP_H
#define RKCTL_USAGE_HELP_H

#include <stdio.h>

#include "commands.h"

void print_overview(FILE *out);

/* Such as "rkctl status [NAME] [--json]". The caller frees it. */
char *synopsis_of(const struct command *command);

/* Such as "-o, --output FILE". The caller frees it. */
char *label_of(const struct parameter *parameter);

#endif
