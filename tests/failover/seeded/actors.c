/* One rule, as each kind of actor that the runtime treats differently. */
#include "rule.h"

/* clang-format off */
#define LANE_ONCE
#define TEAM_ONCE RK_ONCE
#define LANE_EACH(index, count) for (int index = 0; index < (count); index++)
#define TEAM_EACH(index, count) RK_FOR(index, (count) < 0 ? 0 : (count))

#define EMIT(KIND, done)                                                                           \
    KIND##_EACH(index, done.count) {                                                               \
        uint64_t id = child_of(done.cause, index);                                                 \
        fill(&out[index], id);                                                                     \
        rk_set_key(index, key_of_child(params, id, rk_key()));                                     \
        rk_set_length(index, length_of(id));                                                       \
    }

#define STATELESS(KIND, name, ...)                                                                 \
    RK_##KIND##_ACTOR(name, rule, rk_none, item, item)                                             \
    {                                                                                              \
        uint64_t entry = entry_of(ON_MESSAGE, params->version, id_of(in, rk_length()));            \
        deed done = plain_deed(params, absorb(params, 0, entry, rk_key()));                        \
        EMIT(KIND, done)                                                                           \
        return done.count;                                                                         \
    }                                                                                              \
    RK_TRAITS(name, __VA_ARGS__)

#define HANDLE(KIND, name, event, value)                                                           \
    {                                                                                              \
        KIND##_ONCE write_down(params, state, entry_of(event, params->version, value), rk_key());  \
        deed done = deed_after(params, state, event);                                              \
        EMIT(KIND, done)                                                                           \
        if (done.turns_page) {                                                                     \
            KIND##_ONCE {                                                                          \
                memcpy(rk_out_to(name, 1, done.count), state, sizeof(item));                       \
                rk_set_length(done.count, 8 + 8 * (uint32_t)state->count);                         \
            }                                                                                      \
        }                                                                                          \
        if (done.forgets)                                                                          \
            rk_forget();                                                                           \
        return done.count + done.turns_page;                                                       \
    }

#define STATEFUL(KIND, name, ...)                                                                  \
    RK_OUTPUT(name, 1, item);                                                                      \
    RK_##KIND##_ACTOR(name, rule, diary, item, item)                                               \
        HANDLE(KIND, name, ON_MESSAGE, id_of(in, rk_length()))                                     \
    RK_ON_TICK(name) HANDLE(KIND, name, ON_TICK, (uint64_t)rk_time())                              \
    RK_ON_EXPIRE(name) HANDLE(KIND, name, ON_EXPIRY, 0)                                            \
    RK_ON_END(name) HANDLE(KIND, name, ON_END, 0)                                                  \
    RK_TRAITS(name, .max_outputs = MOST_COPIES + 1, __VA_ARGS__)

STATELESS(LANE, lane_map, .max_outputs = 1);
STATELESS(TEAM, team_fan, .max_outputs = MOST_COPIES);
STATEFUL(LANE, lane_fold, .blocks = 1);
STATEFUL(TEAM, team_fold, .blocks = 1);
STATEFUL(TEAM, wide_fold, .blocks = 2);

RK_MODULE(seeded_actors, lane_map, team_fan, lane_fold, team_fold, wide_fold);
/* clang-format on */
