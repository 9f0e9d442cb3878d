rk_add_test(pipelines BOTH_BACKENDS TIMEOUT 600
    SOURCES kit.c connections.c hops.c backpressure.c refusals.c shards.c ordered.c teams.c
        attach.c ticks.c tables.c state.c lifecycle.c params.c requests.c
    ACTORS flow_actors.c port_actors.c team_actors.c time_actors.c)
rk_add_test(pipelines-at-scale BOTH_BACKENDS TIMEOUT 600 LABELS long once
    SOURCES kit.c scale.c ACTORS flow_actors.c)
