/* One rule, as each kind of actor that the runtime treats differently. */
#include "rule.h"

/* clang-format off */
#define EMIT(name, cause, index)                                                                   \
    do {                                                                                           \
        shape made = shape_of(params, cause, rk_key(), index);                                     \
        fill(made.port ? rk_out_to(name, 1, index)->words : out[index].words, made.id,             \
             made.length);                                                                         \
        rk_set_key(index, made.key);                                                               \
        rk_set_length(index, made.length);                                                         \
    } while (0)

#define LANE_EMIT(name, count) for (int index = 0; index < count; index++) EMIT(name, cause, index)
#define TEAM_EMIT(name, count) RK_FOR(index, count < 0 ? 0 : count) EMIT(name, cause, index)
#define LANE_WEIGH weight = weigh(in, rk_length())
#define TEAM_WEIGH RK_FOR_SUM(at, rk_length(), weight) weight += weigh_byte(in, at)
#define LANE_RECALL remember(params, state, cause); cause += state->chain
#define TEAM_RECALL RK_ONCE remember(params, state, cause); cause += state->chain

#define HANDLER(KIND, name, recall)                                                                \
    {                                                                                              \
        uint64_t weight = 0;                                                                       \
        KIND##_WEIGH;                                                                              \
        uint64_t cause = cause_of(params, weight, rk_key(), rk_port(), rk_time());                 \
        recall;                                                                                    \
        int count = outputs_of(params, cause);                                                     \
        KIND##_EMIT(name, count);                                                                  \
        return count;                                                                              \
    }

#define ACTOR(KIND, name, State, recall, ...)                                                      \
    RK_OUTPUT(name, 1, brief);                                                                     \
    RK_##KIND##_ACTOR(name, rule, State, item, item) HANDLER(KIND, name, recall)                   \
    RK_INPUT(name, 1, brief) HANDLER(KIND, name, recall)                                           \
    RK_INPUT(name, 2, item) HANDLER(KIND, name, recall)                                            \
    RK_TRAITS(name, __VA_ARGS__)

#define STATELESS(KIND, name, ...) ACTOR(KIND, name, rk_none, (void)0, __VA_ARGS__)

#define FLUSH(KIND, name, time)                                                                    \
    {                                                                                              \
        uint64_t cause = cause_of_flush(params, state, rk_key(), time);                            \
        int count = (int)params->flushes;                                                          \
        KIND##_EMIT(name, count);                                                                  \
        return count;                                                                              \
    }

#define STATEFUL(KIND, name, ...)                                                                  \
    ACTOR(KIND, name, tally, KIND##_RECALL, __VA_ARGS__);                                          \
    RK_ON_TICK(name) FLUSH(KIND, name, rk_time())                                                  \
    RK_ON_END(name) FLUSH(KIND, name, 0)                                                           \
    static_assert(true, "a semicolon follows")

STATELESS(LANE, lane_map, .max_outputs = 1);
STATELESS(LANE, lane_fan, .max_outputs = MOST_OUTPUTS);
STATELESS(TEAM, team_fan, .max_outputs = MOST_OUTPUTS);
STATEFUL(LANE, lane_fold, .max_outputs = 1);
STATEFUL(LANE, lane_unfold, .max_outputs = MOST_OUTPUTS);
STATEFUL(TEAM, team_unfold, .max_outputs = MOST_OUTPUTS);
STATEFUL(TEAM, wide_unfold, .max_outputs = MOST_OUTPUTS, .blocks = 2);

RK_MODULE(graph_actors, lane_map, lane_fan, team_fan, lane_fold, lane_unfold, team_unfold,
          wide_unfold);
/* clang-format on */
