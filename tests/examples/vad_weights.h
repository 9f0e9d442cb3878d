#ifndef TESTS_EXAMPLES_VAD_WEIGHTS_H
#define TESTS_EXAMPLES_VAD_WEIGHTS_H

/* Seeded weights of the model's shapes, so that a test needs no download. */
void write_vad_weights(const char *path);

#endif
