# A program of its own, so that it is quick to rebuild with a planted bug.
rk_add_test(traffic SOURCES traffic_test.c ACTORS traffic_actors.c BOTH_BACKENDS)
