rk_add_test(profile EVERY_BACKEND LABELS once SOURCES stages.c tiles.c ACTORS actors.c)
