# A user's first program, kept outside the repository so that no change to rk can edit it too.
set(contract "${RK_SHARED_DIR}/contract")
if(NOT EXISTS "${contract}/main.c")
    rk_skip_test(contract "there is no ../shared/contract beside the checkout")
    return()
endif()

add_executable(contract "${contract}/main.c")
set_target_properties(contract PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(contract PRIVATE rk::rk)
rk_add_actors(contract "${contract}/actors.c")

# Its runtime has a fixed name, so each run gets a stats folder of its own.
set(own_folder [[export RK_STATS_DIR="$(mktemp -d)" && trap 'rm -r "$RK_STATS_DIR"' EXIT]])
set(says_ok [[said=$("$0") && echo "$said" && test "$said" = ok]])
rk_register_test(contract EVERY_BACKEND
    COMMAND sh -c "${own_folder} && ${says_ok}" $<TARGET_FILE:contract>)
