#include "graph/spares.h"
#include "graph/reclaim.h"

/* A batch is an eighth of the links that the actor has, so that its cost is spread over as many
 * handles. The upper limits keep the engine's pause short. */
enum { USUAL_BATCH = 16, LARGEST_BATCH = 64, MOST_SPARES = 2 * LARGEST_BATCH };
enum { MOST_BATCH_BYTES = 32 << 20 };

static uint32_t *late_handles(const struct rk_link_spec *spec)
{
    return spec->to ? &spec->to->late_senders : &spec->from->late_receivers;
}

/* Numbers are handed out in a circle, so that replies still on their way to a closed receiver are
 * long gone before its number is used again. */
uint16_t rk_origin_choose(rk_runtime *runtime)
{
    for (int tries = 0; tries < RK_MAX_ORIGIN; tries++) {
        runtime->last_origin = runtime->last_origin % RK_MAX_ORIGIN + 1;
        if (!runtime->origin_users[runtime->last_origin])
            return (uint16_t)runtime->last_origin;
    }
    return 0;
}

static bool are_alike(const struct rk_link_spec *one, const struct rk_link_spec *other)
{
    return one->to == other->to && one->to_port == other->to_port &&
           one->from_port == other->from_port && one->capacity == other->capacity &&
           one->is_for_client == other->is_for_client;
}

static struct rk_link *unlist(rk_actor *actor, struct rk_link **place)
{
    struct rk_link *spare = *place;
    *place = spare->next_spare;
    actor->spare_count--;
    return spare;
}

struct rk_link *rk_spares_take(const struct rk_link_spec *spec, bool any_origin)
{
    rk_actor *actor = rk_link_actor(spec);
    for (struct rk_link **place = &actor->spares, *spare; (spare = *place);
         place = &spare->next_spare) {
        if (!are_alike(&spare->spec, spec) ||
            !(spec->to || any_origin || spare->spec.origin == spec->origin))
            continue;
        unlist(actor, place)->is_spare = false;
        spare->opened_at = rk_now_ns();
        ++*late_handles(spec);
        rk_actor_postpone_tidying(actor);
        return spare;
    }
    return NULL;
}

static uint32_t batch_for(const struct rk_link *model)
{
    const rk_actor *actor = rk_link_actor(&model->spec);
    const struct rk_shard_view *view = &actor->shards->view;
    const uint32_t links = model->spec.to ? view->input_count : view->route_count;
    const size_t bytes =
        rk_link_ring_count(model) * model->rings->shared.bytes + model->mailbox.bytes;
    uint32_t batch = RK_MIN(RK_MAX(links / 8, USUAL_BATCH), LARGEST_BATCH);
    batch = RK_MIN(batch, *late_handles(&model->spec));
    batch = (uint32_t)RK_MIN(batch, MOST_BATCH_BYTES / bytes);
    return RK_MIN(batch, MOST_SPARES - actor->spare_count);
}

static bool make_one(struct rk_link_spec spec, uint16_t origin)
{
    rk_actor *actor = rk_link_actor(&spec);
    struct rk_link *spare;
    spec.origin = origin;
    if ((!spec.to && !origin) || rk_link_open(&spec, &spare))
        return false;
    spare->is_spare = true;
    spare->next_spare = actor->spares;
    actor->spares = spare;
    actor->spare_count++;
    rk_actor_postpone_tidying(actor);
    return true;
}

/* A client's sender cannot change its origin, so each spare sender gets a receiver that fits it. */
static void make_for_spare_senders(const struct rk_link *model, const struct rk_link *requests)
{
    const rk_actor *actor = model->spec.from;
    for (const struct rk_link *spare = requests->spec.to->spares; spare; spare = spare->next_spare)
        if (are_alike(&spare->spec, &requests->spec) && actor->spare_count < MOST_SPARES &&
            actor->runtime->origin_users[spare->spec.origin] == 1)
            (void)make_one(model->spec, spare->spec.origin);
}

void rk_spares_make(const struct rk_link *model, const struct rk_link *requests)
{
    rk_actor *actor = rk_link_actor(&model->spec);
    const bool has_origin = !model->spec.to || model->spec.is_for_client;
    if (!actor->runtime->started || actor->ending || actor->spreader.pick == RK_PICK_IN_ORDER ||
        (!model->spec.to && !requests))
        return;
    if (requests && model->spec.is_for_client) {
        make_for_spare_senders(model, requests);
        return;
    }
    for (uint32_t left = batch_for(model); left; left--)
        if (!make_one(model->spec, has_origin ? rk_origin_choose(actor->runtime) : 0))
            break;
    ++*late_handles(&model->spec);
}

static struct rk_link *give_up(rk_actor *actor, struct rk_link **place)
{
    struct rk_link *spare = *place ? unlist(actor, place) : NULL;
    if (spare)
        actor->has_closed_links = spare->is_given_up = true;
    return spare;
}

void rk_spares_give_up_origin(rk_runtime *runtime, uint16_t origin)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        struct rk_link **place = &runtime->actors[id]->spares;
        while (*place && ((*place)->spec.to || (*place)->spec.origin != origin))
            place = &(*place)->next_spare;
        if (*place)
            rk_link_abandon(give_up(runtime->actors[id], place));
    }
}

void rk_spares_end(rk_actor *actor)
{
    for (struct rk_link *spare; (spare = give_up(actor, &actor->spares));)
        if (spare->spec.to && rk_link_brings_end(spare))
            rk_link_send_end(spare);
}

/* The actor's stream has not ended, so its shards are still left with an end to expect. */
void rk_spares_drop(rk_actor *actor)
{
    for (struct rk_link *spare; (spare = give_up(actor, &actor->spares));) {
        for (uint32_t at = 0; spare->spec.to && at < spare->consumers; at++)
            actor->shards[at].view.open_inputs -= rk_link_brings_end(spare);
        rk_link_mark_detached(spare);
    }
    rk_actor_drop_detached_rings(actor);
    actor->late_senders = actor->late_receivers = 0;
}
