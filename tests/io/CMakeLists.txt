pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

rk_add_test(io EVERY_BACKEND LABELS once ACTORS actors.c LIBRARIES PkgConfig::SECCOMP DEPENDS rkctl
    SOURCES kit.c framings.c failures.c endings.c sockets.c datagrams.c refusals.c recovery.c
        notices.c peers.c resume.c lines.c addresses.c reconnect.c next_files.c times.c codecs.c)
rk_add_actors(io sheet_actors.c CPU_ONLY)
# Sources and sinks run the same code on both back ends, so the sanitizers watch only one.
set_property(TEST io.cuda APPEND PROPERTY LABELS long)
target_compile_definitions(io PRIVATE "FIXTURES=\"${PROJECT_SOURCE_DIR}/tests/snapshot/fixtures\"")
