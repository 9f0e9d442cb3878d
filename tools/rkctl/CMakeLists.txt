pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

file(GLOB sources CONFIGURE_DEPENDS *.c doctor/*.c top/*.c usage/*.c)
list(FILTER sources EXCLUDE REGEX "/doctor/(actors|kernels)\\.c$")

# rkctl calls the drivers itself. It shares the library's loaders and its list of OpenCL devices, and
# nothing else of runtime/.
set(engines "${PROJECT_SOURCE_DIR}/runtime/engine")
add_executable(rkctl ${sources}
    "${engines}/cuda/driver.c" "${engines}/opencl/api.c" "${engines}/opencl/devices.c")
target_include_directories(rkctl PRIVATE . "${PROJECT_SOURCE_DIR}/runtime" "${RK_NUMA_INCLUDE_DIR}")
set_property(SOURCE "${engines}/opencl/devices.c" PROPERTY INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}")
target_link_libraries(rkctl PRIVATE rk::rk PkgConfig::JANSSON "${RK_NUMA_LIBRARY}" pthread dl)
target_link_libraries(rkctl PRIVATE PkgConfig::NCURSES m)

file(RELATIVE_PATH to_simulator "${CMAKE_INSTALL_FULL_BINDIR}"
    "${CMAKE_INSTALL_FULL_LIBDIR}/${RK_SIMULATOR_SUBDIR}")
set_property(SOURCE sim.c PROPERTY COMPILE_DEFINITIONS "RKCTL_TO_SIMULATOR=\"${to_simulator}\"")

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)
file(GLOB export_sources CONFIGURE_DEPENDS metrics/*.c trace/*.c)
target_sources(rkctl PRIVATE ${export_sources})
target_link_libraries(rkctl PRIVATE PkgConfig::MICROHTTPD)

pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)
file(GLOB load_sources CONFIGURE_DEPENDS load/*.c)
target_sources(rkctl PRIVATE ${load_sources})
target_link_libraries(rkctl PRIVATE PkgConfig::INIH rk_workload_kit)

target_include_directories(rkctl PRIVATE "${RK_URING_INCLUDE_DIR}")
rk_add_actors(rkctl doctor/actors.c doctor/kernels.c)

# rkctl prints its own man page, so a build whose programs may not run here does without.
if(NOT CMAKE_CROSSCOMPILING AND NOT RK_SANITIZE)
    set(page "${PROJECT_BINARY_DIR}/man/man1/rkctl.1")
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/man/man1")
    add_custom_command(TARGET rkctl POST_BUILD BYPRODUCTS "${page}"
        COMMAND rkctl manual > "${page}" VERBATIM)
    install(FILES "${page}" DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES usage/rkctl.bash RENAME rkctl
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
