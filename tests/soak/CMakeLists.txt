# tools/dev soak runs this for ten minutes.
if(RK_SANITIZE)
    return() # A sanitizer's own memory grows.
endif()

add_executable(rk-soak counted.c main.c traffic.c usage.c watchers.c)
set_target_properties(rk-soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(rk-soak PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(rk-soak PRIVATE rk::rk_static pthread dl)
foreach(function malloc calloc aligned_alloc strdup realloc reallocarray free mmap munmap)
    target_link_options(rk-soak PRIVATE LINKER:--wrap=${function})
endforeach()
rk_add_actors(rk-soak actors.c)
if(TARGET gpusim)
    add_dependencies(rk-soak gpusim)
endif()

rk_register_test(soak EVERY_BACKEND LABELS once COMMAND rk-soak 3)

# These leave their stats files behind, so not where rkctl looks.
function(expect_soak_to_find fault words)
    add_test(NAME soak.finds-${fault} COMMAND rk-soak 0.3 ${fault})
    set_tests_properties(soak.finds-${fault} PROPERTIES TIMEOUT 120
        ENVIRONMENT "RK_BACKEND=simd;RK_STATS_DIR=${CMAKE_CURRENT_BINARY_DIR}"
        PASS_REGULAR_EXPRESSION "FAILED: [^\n]*${words}")
endfunction()
expect_soak_to_find(loss "came in the place of")
expect_soak_to_find(lost-end "had [0-9]+ messages of")
expect_soak_to_find(duplicate "came in the place of")
expect_soak_to_find(reordering "came in the place of")
expect_soak_to_find(damage "is damaged")
expect_soak_to_find(memory "heap")
expect_soak_to_find(descriptors "descriptors")
