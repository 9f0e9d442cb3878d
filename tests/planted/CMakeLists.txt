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
    foreach(group gpu host failover)
        rk_skip_test(planted.${group} "this build has no simulated GPU, which needs nvcc" planted)
    endforeach()
    return()
endif()

# The kernel polls in one way before sm_90 and in another from there on.
set(ptx "${CMAKE_CURRENT_BINARY_DIR}/planted")
foreach(target 75 90)
    add_custom_command(OUTPUT "${ptx}.${target}.ptx"
        COMMAND "${RK_NVCC}" -x cu --ptx -std=c++17 -arch=compute_${target} -lineinfo
            "-I${PROJECT_SOURCE_DIR}/include" -include "${CMAKE_CURRENT_SOURCE_DIR}/marks.h"
            -MD -MF "${ptx}.${target}.d" -o "${ptx}.${target}.ptx"
            "${CMAKE_CURRENT_SOURCE_DIR}/actors.c"
        DEPENDS actors.c
        DEPFILE "${ptx}.${target}.d"
        VERBATIM)
endforeach()
add_custom_target(planted-ptx DEPENDS "${ptx}.75.ptx" "${ptx}.90.ptx")

add_library(planted-parts STATIC chain.c results.c streams.c traffic.c)
rk_add_actors(planted-parts actors.c CPU_ONLY)
target_link_libraries(planted-parts PRIVATE rk::rk_static)
target_include_directories(planted-parts PRIVATE
    "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/runtime")
add_dependencies(planted-parts gpusim planted-ptx)
set(libraries "RK_SIMULATOR=${PROJECT_BINARY_DIR}/gpusim" "RK_LIBRARY=$<TARGET_FILE:rk_static>"
    "RK_NUMA=${RK_NUMA_LIBRARY}" "RK_URING=${RK_URING_LIBRARY}")
foreach(group gpu host)
    add_planted_group(${group} ${libraries} "RK_PTX=${ptx}"
        "RK_TRAFFIC=$<TARGET_FILE:planted-parts>")
endforeach()

if(TARGET failover-cases)
    set(parts "$<JOIN:$<TARGET_OBJECTS:failover-cases>,:>" "$<TARGET_FILE:failover-line>"
        ${CRITERION_LINK_LIBRARIES})
    list(JOIN parts ":" parts)
    add_planted_group(failover ${libraries} "RK_FAILOVER_CASES=${parts}")
endif()
