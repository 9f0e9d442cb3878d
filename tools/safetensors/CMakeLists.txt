# librk-safetensors. It stands apart because the format's header is JSON, and librk links no parser.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
rk_add_companion(safetensors ${sources})
target_link_libraries(rk_safetensors PRIVATE PkgConfig::JANSSON m)
