rk_add_test(pipelines EVERY_BACKEND TIMEOUT 600
    SOURCES kit.c connections.c hops.c backpressure.c refusals.c shards.c ordered.c teams.c
        attach.c ticks.c tables.c state.c lifecycle.c params.c requests.c backlogs.c eviction.c
        growth.c leaks.c
    ACTORS byte_actors.c flow_actors.c port_actors.c team_actors.c time_actors.c)
set_property(TEST pipelines.cuda PROPERTY COST 100) # the longest suite starts first
if(NOT RK_SANITIZE) # a sanitizer's own mappings would not fit the limit on memory that it sets
    rk_add_test(table-limit SOURCES limit.c) # of workers only, so it holds its own actor
endif()
rk_add_test(pipelines-at-scale EVERY_BACKEND TIMEOUT 600 LABELS long once
    SOURCES kit.c scale.c ACTORS flow_actors.c)
