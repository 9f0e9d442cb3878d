include(rk_add_fuzzer.cmake)

# rk_add_fuzzer(NAME FILE...) builds NAME_fuzz.c with the parser's files, named from runtime/.
rk_add_fuzzer(records io/framing.c)
