include(rk_add_fuzzer.cmake)

# rk_add_fuzzer(NAME FILE...) builds NAME_fuzz.c with the parser's files, named from runtime/.
rk_add_fuzzer(records io/framing.c)
rk_add_fuzzer(lines io/lines.c)
rk_add_fuzzer(journal persist/journal/format.c persist/journal/scan.c)
rk_add_fuzzer(snapshot persist/snapshot/file.c persist/snapshot/parse.c persist/snapshot/image.c persist/snapshot/match.c
    persist/snapshot/adapt.c persist/snapshot/reshard.c persist/snapshot/requeue.c
    persist/snapshot/restore.c persist/snapshot/shards.c ../tests/snapshot/pipeline.c ../tests/snapshot/actors.c)
