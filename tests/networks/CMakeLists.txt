rk_add_test(networks SOURCES layers_test.c fft_test.c activations_test.c
    ACTORS layer_actors.c fft_actors.c EVERY_BACKEND TIMEOUT 300 LABELS once)
set_property(TEST networks.cuda APPEND PROPERTY LABELS long) # no sanitizer sees into a kernel

rk_add_test(safetensors SOURCES safetensors_test.c ../examples/harness.c LIBRARIES rk::safetensors)

if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
endif()
add_library(unbroken-shapes OBJECT)
target_link_libraries(unbroken-shapes PRIVATE rk::rk)
rk_add_actors(unbroken-shapes broken_shapes.c CPU_ONLY)
set(broken_source broken_shapes.c)
expect_error(cc "must hold the inputs" short_input)
expect_error(cc "must hold the outputs" long_output)
expect_error(cc "array of floats" pointer_input integer_input)
expect_error(cc "first axis" channels_last)
expect_error(cc "must have the length" wrong_stride)
expect_error(cc "may not overlap" layer_in_place fft_in_its_work)
expect_error(cc "share no variable" local_output local_softmax local_fft_work)
expect_error(cc "RK_NETWORK_ACTOR" layer_in_team layer_in_second_team own_local)
expect_error(cc "do not nest" layer_in_loop)
expect_error(cc "power of two" odd_fft)
expect_error(cc "of the size of" short_fft)
