/* The config file of rkctl load. */
#ifndef RKCTL_LOAD_CONFIG_H
#define RKCTL_LOAD_CONFIG_H

#include "settings.h"

/* Changes the settings that the file names. False after a complaint about each bad line. */
bool config_read(const char *path, struct settings *settings);

#endif
