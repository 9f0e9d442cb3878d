# Proves that the simulated GPU and ThreadSanitizer catch each bug of the table. The entries are not
# labelled cuda, as they choose their own seeds.
if(RK_SANITIZE)
    return() # The plain build has run them, and they bring their own sanitizer.
endif()

function(add_planted_group group)
    add_test(NAME planted.${group} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${group})
    set_tests_properties(planted.${group} PROPERTIES LABELS planted TIMEOUT 1200 RUN_SERIAL TRUE
        ENVIRONMENT "CC=${CMAKE_C_COMPILER};${ARGN}")
endfunction()

add_test(NAME planted.audit COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/audit")
set_tests_properties(planted.audit PROPERTIES LABELS planted)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_planted_group(threads)
else()
    rk_skip_test(planted.threads "rk uses ThreadSanitizer on x86-64 only" planted)
endif()
# The check compiles this itself. Here it meets the project's warnings and clang-tidy.
add_library(planted-handover OBJECT handover.c)
target_include_directories(planted-handover PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/runtime")

if(NOT TARGET gpusim)
    foreach(group gpu host)
        rk_skip_test(planted.${group} "this build has no simulated GPU, which needs nvcc" planted)
    endforeach()
    return()
endif()

add_library(planted-parts STATIC traffic.c streams.c)
rk_add_actors(planted-parts actors.c CPU_ONLY)
target_link_libraries(planted-parts PRIVATE rk::rk_static)
add_dependencies(planted-parts gpusim)
foreach(group gpu host)
    add_planted_group(${group} "RK_NVCC=${RK_NVCC}" "RK_SIMULATOR=${PROJECT_BINARY_DIR}/gpusim"
        "RK_TRAFFIC=$<TARGET_FILE:planted-parts>" "RK_LIBRARY=$<TARGET_FILE:rk_static>"
        "RK_NUMA=${RK_NUMA_LIBRARY}" "RK_URING=${RK_URING_LIBRARY}")
endforeach()
