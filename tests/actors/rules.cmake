# Breaking a rule of handlers is a compile error that names it.
add_library(unbroken-rules OBJECT)
target_link_libraries(unbroken-rules PRIVATE rk::rk)
rk_add_actors(unbroken-rules broken_rules.c ARCHITECTURES)

set(broken_source broken_rules.c)

if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
endif()
foreach(compiler cc nvcc)
    expect_error(${compiler} "do not nest"
        loop_in_loop once_in_loop loop_in_once loop_in_reduction loop_in_emit forget_in_loop)
    expect_error(${compiler} "only a team actor" loop_in_lane once_in_lane)
    expect_error(${compiler} "read-only|const-qualified|modifiable" write_to_input write_to_params)
endforeach()
# Every module goes through the C compiler too, and nvcc cannot see the last of these.
expect_error(cc "RK_BUFFERS" undeclared_buffer buffer_past_count)
expect_error(cc "OpenMP" break_in_loop return_in_loop return_in_reduction return_in_once)
expect_error(cc "rk_scratch.. needs RK_TRAITS" undeclared_scratch scratch_in_lane)
expect_error(cc "rk_local.. needs RK_TRAITS" undeclared_local)
expect_error(nvcc "helpers_marked_RK_FUNCTION" unmarked_helper unmarked_helper_in_window)
