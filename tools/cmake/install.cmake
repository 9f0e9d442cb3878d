# What `cmake --install` puts in place. No installed file names the prefix, so it may be moved.
include(CMakePackageConfigHelpers)

install(TARGETS rk rk_static EXPORT rk-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# include/rk/device is a link in the source tree; users get the files themselves.
file(GLOB public_headers CONFIGURE_DEPENDS include/rk/*.h)
install(FILES ${public_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rk)
install(DIRECTORY device include/rk/detail include/rk/workloads DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rk
    FILES_MATCHING PATTERN *.h PATTERN *.cuh)

if(TARGET rkctl)
    file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    # One search path serves the build tree too. If CMake had to rewrite it on install, it would pad
    # it with an empty entry, which the loader takes for the current directory.
    set_target_properties(rkctl PROPERTIES
        INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib"
        BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS rkctl)
endif()

if(TARGET gpusim)
    # Nothing links with it, so there is no libcuda.so.
    install(TARGETS gpusim LIBRARY
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/${RK_SIMULATOR_SUBDIR} NAMELINK_SKIP)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rk)
write_basic_package_version_file(rk-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT rk-targets NAMESPACE rk:: DESTINATION ${package_dir})
install(FILES
    tools/cmake/rk-config.cmake tools/cmake/rk_add_actors.cmake tools/cmake/find_nvcc.cmake
    tools/cmake/read_host_options.cmake tools/cmake/device_command.cmake tools/cmake/run_nvcc.cmake
    tools/cmake/make_opencl_source.cmake "${PROJECT_BINARY_DIR}/rk-config-version.cmake"
    DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN RK_ACTOR_FLAGS " " actor_flags)
list(JOIN RK_OPENCL_FLAGS " " opencl_flags)
configure_file(tools/cmake/rk.pc.in rk.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/rk.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

foreach(name nats safetensors)
    if(TARGET rk_${name})
        install(TARGETS rk_${name} EXPORT rk-targets)
        install(FILES tools/${name}/include/rk/${name}.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rk)
        configure_file(tools/${name}/rk-${name}.pc.in rk-${name}.pc @ONLY)
        install(FILES "${PROJECT_BINARY_DIR}/rk-${name}.pc"
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    endif()
endforeach()
