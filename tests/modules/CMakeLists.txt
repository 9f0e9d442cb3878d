rk_add_test(modules SOURCES load.c)

# The libraries lie beside the test program, which finds them there.
function(rk_add_test_library name)
    add_library(modules-${name} MODULE ${ARGN})
    set_target_properties(modules-${name} PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    target_include_directories(modules-${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
    add_dependencies(modules modules-${name})
endfunction()

add_library(modules-actors OBJECT)
set_target_properties(modules-actors PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(modules-actors PRIVATE "${PROJECT_SOURCE_DIR}/include")
rk_add_actors(modules-actors actors.c CPU_ONLY)

rk_add_test_library(none decoys.c)
rk_add_test_library(one decoys.c $<TARGET_OBJECTS:modules-actors>)
rk_add_test_library(two older.c $<TARGET_OBJECTS:modules-actors>)
