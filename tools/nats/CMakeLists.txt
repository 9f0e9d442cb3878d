# librk-nats, which is built only where libnats is found. librk never links it.
pkg_check_modules(NATS QUIET IMPORTED_TARGET GLOBAL libnats>=3.4)
if(NOT NATS_FOUND)
    message(STATUS "rk-nats is left out, as libnats 3.4 or later was not found (libnats-dev)")
    return()
endif()
pkg_check_modules(NATS_JSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
rk_add_companion(nats ${sources})
target_link_libraries(rk_nats PRIVATE PkgConfig::NATS PkgConfig::NATS_JSON)
