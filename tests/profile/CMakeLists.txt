rk_add_test(profile BOTH_BACKENDS LABELS once SOURCES stages.c tiles.c ACTORS actors.c)
