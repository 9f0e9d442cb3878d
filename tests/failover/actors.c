/* Actors that keep count, and go wrong when a note says so. */
#include "../support/handler_clock.h"
#include "notes.h"

#if RK_ON_GPU

RK_FUNCTION void delay(uint64_t deed)
{
    for (uint64_t began = read_clock();
         deed == SPIN_ON_GPU || (deed == DAWDLE_ON_GPU && read_clock() - began < DAWDLE_NS);)
        doze(RK_MS);
}

#else

#include <unistd.h>

uint64_t last_hash_on_cpu;
int lingers_in;
bool is_lingering;

RK_FUNCTION void delay(uint64_t deed)
{
    while (deed == LINGER_ON_CPU && __atomic_load_n(&lingers_in, __ATOMIC_RELAXED) == getpid()) {
        __atomic_store_n(&is_lingering, true, __ATOMIC_RELAXED);
        doze(RK_MS);
    }
}

#endif

RK_FUNCTION int obey(const manners *how, const note *in)
{
    uint64_t deed = how->obeys ? in->deed : (uint64_t)COUNT;
    if (deed == CRASH) /* a note's count is small, so nothing is mapped there */
        *(volatile uint64_t *)(uintptr_t)(8 + 8 * in->count) = 0;
    if (deed == SPIN)
        for (;;)
            doze(RK_MS);
    if (deed != COUNT)
        delay(deed);
    return deed == FAIL ? -EDOM : deed == ANSWER_ON_GPU_ONLY ? RK_ON_GPU : 1;
}

RK_LANE_ACTOR(fold, manners, tally, note, note)
{
    *out = take_note(state, *in, params->salt);
#if !RK_ON_GPU
    __atomic_store_n(&last_hash_on_cpu, out->hash, __ATOMIC_RELAXED);
#endif
    return obey(params, in);
}

RK_TEAM_ACTOR(team_fold, manners, tally, note, note)
{
    RK_ONCE *out = take_note(state, *in, params->salt);
    return obey(params, in);
}

RK_LANE_ACTOR(pass, manners, rk_none, note, note)
{
    *out = *in;
    return obey(params, in);
}

RK_BUFFERS(look_up, 1);
RK_LANE_ACTOR(look_up, rk_none, rk_none, uint32_t, uint32_t)
{
    *out = rk_buffer(const uint32_t, 0)[*in];
    return 1;
}

/* Counts in the program's memory, many pages into it. */
RK_BUFFERS(count_in_buffer, 1);
RK_LANE_ACTOR(count_in_buffer, rk_none, rk_none, uint32_t, uint32_t)
{
    *out = ++rk_buffer(uint32_t, 0)[*in];
    return 1;
}

RK_LANE_ACTOR(sum, rk_none, uint64_t, uint64_t, uint64_t)
{
    *out = *state += *in;
    return 1;
}

RK_LANE_ACTOR(bulky_sum, rk_none, ledger, uint64_t, uint64_t)
{
    *out = state->sum += *in;
    return 1;
}

RK_MODULE(failover_actors, fold, team_fold, pass, look_up, count_in_buffer, sum, bulky_sum);
