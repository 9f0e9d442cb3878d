rk_add_test(event-time EVERY_BACKEND TIMEOUT 600 LABELS once
    SOURCES watermarks.c timers.c ACTORS timer_actors.c)
rk_add_test(windows EVERY_BACKEND TIMEOUT 600 LABELS once
    SOURCES windows.c plan.c reference.c random_graphs.c ACTORS window_actors.c)
