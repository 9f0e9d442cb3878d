/* Follows one message through the GPU, knowing nothing of rk.
 *
 * A warp is on the message's path once it loads a word of host memory that sending changed. Another
 * warp joins the path, and takes over its counts so far, when it first reads a word that a warp on
 * the path has written, or leaves a barrier with one. */
#ifndef GPUMODEL_PATH_H
#define GPUMODEL_PATH_H

#include "machine.h"

/* What the replying warp does until it next loads a word that sending changed. */
struct aftermath {
    bool has_polled;
    uint32_t instructions, system_fences;
};

/* A lone message is sent between these two. */
void path_before_send(void);
void path_after_send(void);

/* Returns the path of the warp that has just replied, and fills `aftermath` as the warp goes on. */
struct path path_of_reply(struct warp *warp, struct aftermath *aftermath);

/* Ends all following. The words that it watched may then be freed. */
void path_stop(void);

/* The machine calls the rest. */
void path_forget_warps(void);
void path_count_instruction(struct warp *warp);
void path_count_fence(struct warp *warp, bool is_system);
void path_read_host(struct warp *warp, const uint32_t *word);
void path_read(struct warp *warp, const uint32_t *word);
void path_write(const struct warp *warp, const uint32_t *word);
void path_hand_on(const struct warp *warp, struct path *path);
void path_join(struct warp *warp, const struct path *path);

#endif
