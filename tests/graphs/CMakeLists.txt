rk_add_test(graphs SOURCES plan.c reference.c run.c traffic.c verdict.c random_graphs.c
    ACTORS actors.c EVERY_BACKEND TIMEOUT 600 LABELS with-opencl)
