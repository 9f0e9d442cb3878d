rk_add_test(api EVERY_BACKEND LABELS once
    SOURCES changes.c closing.c late_handles.c losses.c options.c options_cxx.cpp sharing.c
        stopped.c wait_any.c
    ACTORS "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")
rk_add_actors(api buffer_actors.c CPU_ONLY)
# RK_OPTS has to be quiet under the warnings that users' builds have and ours leaves out.
set_source_files_properties(options_cxx.cpp PROPERTIES
    COMPILE_OPTIONS -Wmissing-field-initializers)
