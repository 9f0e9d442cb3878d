rk_add_test(telemetry-tests INTERNAL
    SOURCES arithmetic.c stats_damage.c stats_figures.c stats_fixture.c stats_kept.c
        stats_ownership.c)

rk_add_test(telemetry-live INTERNAL EVERY_BACKEND LABELS once
    SOURCES live_clocks.c live_details.c live_idle.c stats_fixture.c
    ACTORS "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c" ../event-time/timer_actors.c)
