set(number_actors "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")

# A program of its own, so that it is quick to rebuild with a planted bug.
rk_add_test(traffic SOURCES traffic_test.c ACTORS traffic_actors.c EVERY_BACKEND)

rk_add_test(actors EVERY_BACKEND TIMEOUT 300
    SOURCES bursts_test.c cxx_test.c figures_test.c messages_test.c refusals_test.c state_test.c
        teams_test.c threads_test.c waits_test.c
    ACTORS cxx_actors.cpp echo_actors.c misdeclared_actors.c mismatched_actors.c order_actors.c
        team_actors.c "${number_actors}")

# These are of workers only, so they hold their own actors.
rk_add_test(runs SOURCES runs_test.c)
rk_add_test(distance INTERNAL SOURCES distance_test.c)
rk_add_test(cursor SOURCES cursor_test.c)
target_compile_options(cursor PRIVATE -O2)
target_link_options(cursor PRIVATE LINKER:--wrap=rk_impl_send,--wrap=rk_impl_recv)

# These take seconds, and no schedule changes their outcome.
rk_add_test(footprint SOURCES footprint_test.c ACTORS "${number_actors}" EVERY_BACKEND LABELS once)
rk_add_test(stuck SOURCES stuck_test.c ACTORS "${number_actors}" EVERY_BACKEND LABELS once)

include(rules.cmake)
