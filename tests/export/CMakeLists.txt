# rkctl metrics and rkctl trace.
set(shared_sources child.c ../rkctl/program.c ../telemetry/stats_fixture.c)

rk_add_test(metrics INTERNAL
    SOURCES metrics_output.c metrics_live.c metrics_served.c samples.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl nvml-stand-in)
rk_add_actors(metrics actors.c CPU_ONLY)
target_compile_definitions(metrics PRIVATE "MANUAL=\"${PROJECT_SOURCE_DIR}/docs/metrics.md\"")

# Prometheus waits 5 s before its first scrape.
rk_add_test(metrics-prometheus INTERNAL LABELS long
    SOURCES prometheus.c samples.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)
rk_add_actors(metrics-prometheus actors.c CPU_ONLY)
target_compile_definitions(metrics-prometheus PRIVATE
    "MANUAL=\"${PROJECT_SOURCE_DIR}/docs/metrics.md\"")

rk_add_test(trace-output INTERNAL
    SOURCES trace_output.c slices.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)

rk_add_test(trace-live INTERNAL EVERY_BACKEND LABELS once
    SOURCES trace_live.c slices.c ${shared_sources}
    ACTORS actors.c
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)
