/* The folder of stats files: their names, their locks, and which of them to trust.
 *
 * Locks belong to an open file description, so they end with the owner however it dies, and closing
 * another descriptor in the same process does not drop them. Readers only ask about them. */
#ifndef RK_STATS_STATS_FOLDER_H
#define RK_STATS_STATS_FOLDER_H

#include <rk/base.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { RK_STATS_ENTRY_SIZE = RK_NAME_SIZE + 32 };

/* Each lock is on one byte of the file. */
enum rk_stats_lock {
    /* Taken before the file gets its name and never again, so a file seen dead stays dead. */
    RK_STATS_OWNER_LOCK,
    /* Held while a dead owner's file is being replaced or removed. */
    RK_STATS_HEIR_LOCK
};

/* A file is a draft, under a random name, until it is complete and locked. A control socket belongs
 * to whoever has the published file of the same name. */
enum rk_stats_kind { RK_STATS_PUBLISHED = '.', RK_STATS_DRAFT = '+', RK_STATS_CONTROL = '@' };

const char *rk_stats_folder_path(void);

/* Returns a descriptor, or a negative errno. */
int rk_stats_folder_open(void);

void rk_stats_entry(char entry[RK_STATS_ENTRY_SIZE], enum rk_stats_kind kind, const char *name);

/* Returns a descriptor, or a negative errno. -EPERM: not a regular file of this user's. */
int rk_stats_entry_open(int folder, const char *entry, int access);

/* Whether `entry` still names the file behind `fd`. */
bool rk_stats_entry_is(int folder, const char *entry, int fd);

/* For the name's owner or heir: removes the control socket that a dead owner left, if any. */
void rk_stats_remove_socket(int folder, const char *name);

/* -EAGAIN: somebody holds it. */
int rk_stats_try_lock(int fd, enum rk_stats_lock lock);

/* Returns 1, 0 or a negative errno. */
int rk_stats_owner_lives(int fd);

struct rk_stats_listing {
    struct rk_stats_listed {
        char name[RK_NAME_SIZE];
        struct timespec written;
    } * files;
    size_t count;
};

/* Finds this user's regular files of one kind, in no order. The caller frees listing->files. */
int rk_stats_folder_scan(int folder, enum rk_stats_kind kind, struct rk_stats_listing *listing);

/* Removes abandoned drafts, and dead owners' files but for the newest RK_STATS_DEAD_KEPT. */
enum { RK_STATS_DEAD_KEPT = 32 };
void rk_stats_folder_tidy(int folder);

#endif
