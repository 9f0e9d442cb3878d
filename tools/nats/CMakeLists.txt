# librk-nats, which is built only where libnats is found. librk never links it.
pkg_check_modules(NATS QUIET IMPORTED_TARGET GLOBAL libnats>=3.4)
if(NOT NATS_FOUND)
    message(STATUS "rk-nats is left out, as libnats 3.4 or later was not found (libnats-dev)")
    return()
endif()
pkg_check_modules(NATS_JSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rk_nats SHARED ${sources})
add_library(rk::nats ALIAS rk_nats)
target_include_directories(rk_nats PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(rk_nats PUBLIC rk::rk PRIVATE PkgConfig::NATS PkgConfig::NATS_JSON)
set(version_script "${CMAKE_CURRENT_SOURCE_DIR}/librk-nats.map")
target_link_options(rk_nats PRIVATE "LINKER:--version-script=${version_script}")
set_target_properties(rk_nats PROPERTIES
    LINK_DEPENDS "${version_script}"
    OUTPUT_NAME rk-nats
    EXPORT_NAME nats
    C_VISIBILITY_PRESET hidden
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH "$ORIGIN"
    BUILD_WITH_INSTALL_RPATH ON)
