rk_add_test(graphs SOURCES plan.c reference.c run.c traffic.c verdict.c random_graphs.c
    ACTORS actors.c BOTH_BACKENDS TIMEOUT 600)
