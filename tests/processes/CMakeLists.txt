# Each test either is a client of processes-host, or runs a runtime for copies of processes-client.
add_library(processes-actors STATIC)
target_link_libraries(processes-actors PRIVATE rk::rk)
rk_add_actors(processes-actors actors.c)

add_executable(processes-host host.c)
add_executable(processes-client client/main.c client/fuzzer.c client/stream.c client/victim.c)
target_link_libraries(processes-host PRIVATE processes-actors)
foreach(program processes-host processes-client)
    set_target_properties(${program} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${program} PRIVATE rk::rk)
endforeach()

rk_add_test(processes EVERY_BACKEND TIMEOUT 300 LABELS once long-under-thread
    SOURCES children.c remote.c clients.c backups_test.c calls_test.c closing_test.c damage_test.c
        deaths_test.c errors_test.c failover_test.c fuzz_test.c kills_test.c leaks_test.c
        snapshots_test.c waits_test.c
    ACTORS frame_actors.c
    LIBRARIES processes-actors DEPENDS processes-host processes-client)
target_include_directories(processes PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(processes PRIVATE IS_SANITIZED=$<BOOL:${RK_SANITIZE}>
    "HOST_PROGRAM=\"$<TARGET_FILE:processes-host>\""
    "CLIENT_PROGRAM=\"$<TARGET_FILE:processes-client>\"")
set_property(TEST processes.cuda APPEND PROPERTY LABELS long)
