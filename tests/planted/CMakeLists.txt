# Proves that the simulated GPU and ThreadSanitizer catch each planted bug. The entries are not
# labelled cuda, as they choose their own seeds.
if(RK_SANITIZE)
    return() # The plain build has run them, and they bring their own sanitizer.
endif()

# The scripts find what has been built through this file, so that they also run without ctest.
set(settings_file "${PROJECT_BINARY_DIR}/tests/planted.settings")
set(settings "CC='${CMAKE_C_COMPILER}'\n")

function(add_planted_group group)
    add_test(NAME planted.${group}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" "${PROJECT_BINARY_DIR}" ${group})
    set_tests_properties(planted.${group} PROPERTIES LABELS planted TIMEOUT 1200 RUN_SERIAL TRUE)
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
    foreach(group gpu host failover)
        rk_skip_test(planted.${group} "this build has no simulated GPU, which needs nvcc" planted)
    endforeach()
    file(GENERATE OUTPUT "${settings_file}" CONTENT "${settings}")
    return()
endif()

set(ptx "${CMAKE_CURRENT_BINARY_DIR}/planted")
function(add_ptx variant target)
    add_custom_command(OUTPUT "${ptx}.${variant}.ptx"
        COMMAND "${RK_NVCC}" -x cu --ptx -std=c++17 -arch=compute_${target} -lineinfo ${ARGN}
            "-I${PROJECT_SOURCE_DIR}/include" -include "${CMAKE_CURRENT_SOURCE_DIR}/marks.h"
            -MD -MF "${ptx}.${variant}.d" -o "${ptx}.${variant}.ptx"
            "${CMAKE_CURRENT_SOURCE_DIR}/actors.c"
        DEPENDS actors.c
        DEPFILE "${ptx}.${variant}.d"
        VERBATIM)
endfunction()
# The kernel polls in one way before sm_90 and in another from there on.
add_ptx(75 75)
add_ptx(90 90)
add_ptx(bare 90 -DKEEPS_NOTHING)
add_custom_target(planted-ptx DEPENDS "${ptx}.75.ptx" "${ptx}.90.ptx" "${ptx}.bare.ptx")

add_library(planted-parts STATIC chain.c results.c reuse.c streams.c traffic.c)
rk_add_actors(planted-parts actors.c CPU_ONLY)
target_link_libraries(planted-parts PRIVATE rk::rk_static)
target_include_directories(planted-parts PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/runtime")
add_dependencies(planted-parts gpusim planted-ptx)
string(APPEND settings
    "SIMULATOR='${PROJECT_BINARY_DIR}/gpusim'\n"
    "LIBRARIES=('$<TARGET_FILE:rk_static>' '${RK_NUMA_LIBRARY}' '${RK_URING_LIBRARY}' -ldl -lm)\n"
    "TRAFFIC='$<TARGET_FILE:planted-parts>'\n"
    "PTX='${ptx}'\n")
if(RK_NVCC_VERSION VERSION_LESS 12.8)
    rk_skip_test(planted.gpu "its table names fences that nvcc has from 12.8 on" planted)
else()
    add_planted_group(gpu)
endif()
add_planted_group(host)

if(TARGET failover-cases)
    set(parts "$<JOIN:$<TARGET_OBJECTS:failover-cases>,' '>" "$<TARGET_FILE:failover-line>"
        ${CRITERION_LINK_LIBRARIES})
    list(JOIN parts "' '" parts)
    string(APPEND settings "FAILOVER_CASES=('${parts}')\n")
    add_planted_group(failover)
endif()
file(GENERATE OUTPUT "${settings_file}" CONTENT "${settings}")
