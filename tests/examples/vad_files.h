/* Inputs for rk-vad that need no download. */
#ifndef TESTS_EXAMPLES_VAD_FILES_H
#define TESTS_EXAMPLES_VAD_FILES_H

/* Seeded weights of the model's shapes. */
void write_vad_weights(const char *path);

/* Noise that swells and fades, in a format of libsndfile's. */
void write_noise(const char *path, int file_format, int rate, int channels, int frames);

#endif
