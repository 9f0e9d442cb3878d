include(rk_add_fuzzer.cmake)

# rk_add_fuzzer(NAME FILE...) builds NAME_fuzz.c with the parser's files, named from runtime/.
rk_add_fuzzer(records io/framing.c)
rk_add_fuzzer(journal journal/format.c journal/scan.c)
rk_add_fuzzer(snapshot snapshot/file.c snapshot/parse.c snapshot/image.c snapshot/match.c
    snapshot/restore.c snapshot/shards.c ../tests/snapshot/pipeline.c ../tests/snapshot/actors.c)
