pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_executable(rkctl main.c status.c status_json.c status_table.c survey.c table.c text.c)
target_link_libraries(rkctl PRIVATE rk::rk PkgConfig::JANSSON)
